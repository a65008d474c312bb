package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/cli/internal/source/plugin"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const userAgent = "flotilla"

// get downloads a file that belongs to r.
func (c *Client) get(ctx context.Context, r repository, address string, limit int64, header http.Header) ([]byte, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	access := r.accessTo(u)
	if u.Scheme != "http" && u.Scheme != "https" {
		return c.getByPlugin(ctx, access, u.Scheme, address, limit)
	}
	client, err := access.httpClient()
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", userAgent)
	if access.Username != "" || access.Password != "" {
		request.SetBasicAuth(access.Username, access.Password)
	}
	return retry(ctx, c, address, func() ([]byte, error) {
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
			return nil, &statusError{code: response.StatusCode, retryAfter: time.Duration(seconds) * time.Second}
		}
		if response.ContentLength > limit {
			return nil, overLimit(limit)
		}
		return ReadAll(response.Body, limit)
	})
}

// accessTo keeps the login from other servers, which an index is free to name.
func (r repository) accessTo(u *url.URL) Access {
	access := r.Access
	if home, err := url.Parse(r.URL); !access.PassCredentials && (err != nil || origin(home) != origin(u)) {
		access.Username, access.Password = "", ""
	}
	return access
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

func (c *Client) getByPlugin(ctx context.Context, access Access, scheme, address string, limit int64) ([]byte, error) {
	cmd, err := c.Plugins.Downloader(ctx, scheme, []string{access.CertFile, access.KeyFile, access.CAFile, address})
	if errors.Is(err, plugin.ErrNotFound) {
		return nil, problem.New(problem.Invalid, "no installed Helm plugin downloads %s:// URLs", scheme)
	}
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, "HELM_PLUGIN_USERNAME="+access.Username, "HELM_PLUGIN_PASSWORD="+access.Password,
		"HELM_PLUGIN_PASS_CREDENTIALS_ALL="+strconv.FormatBool(access.PassCredentials))
	cmd.Stderr = c.Stderr
	data, err := ReadOutput(cmd, limit)
	if err != nil {
		return nil, fmt.Errorf("the plugin for %s:// failed: %w", scheme, cmp.Or(ctx.Err(), err))
	}
	return data, nil
}
