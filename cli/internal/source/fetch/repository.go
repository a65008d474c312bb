package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/digest"
)

// InListed downloads a chart from the repository that Helm knows by that name.
func (c *Client) InListed(ctx context.Context, listed, name, version string) (*Chart, error) {
	r, err := c.repositoryNamed(listed)
	if err != nil {
		return nil, err
	}
	// Helm's cached index comes first, so that "latest" is the same in both tools.
	if index, err := os.ReadFile(filepath.Join(c.RepositoryCache, helmpath.CacheIndexFile(r.Name))); err == nil {
		if entry, err := findEntry(index, name, version); err == nil {
			return c.downloadEntry(ctx, r, entry)
		}
	}
	return c.fromIndex(ctx, r, name, version)
}

// InRepository downloads a chart from the repository or registry at a URL.
func (c *Client) InRepository(ctx context.Context, address, name, version string) (*Chart, error) {
	if ref, ok := strings.CutPrefix(address, ociScheme); ok {
		return c.fromRegistry(ctx, path.Join(ref, name), version)
	}
	r, err := c.repositoryAt(address)
	if err != nil {
		return nil, err
	}
	r.URL = address
	return c.fromIndex(ctx, r, name, version)
}

func (c *Client) fromIndex(ctx context.Context, r repository, name, version string) (*Chart, error) {
	address, err := r.resolve("index.yaml")
	if err != nil {
		return nil, err
	}
	var entry *indexEntry
	index, err := c.get(ctx, r, address, maxIndexBytes, nil)
	if err == nil {
		entry, err = findEntry(index, name, version)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(address), err)
	}
	return c.downloadEntry(ctx, r, entry)
}

func (c *Client) downloadEntry(ctx context.Context, r repository, entry *indexEntry) (*Chart, error) {
	address, err := r.resolve(entry.URLs[0])
	if err != nil {
		return nil, err
	}
	if ref, ok := strings.CutPrefix(address, ociScheme); ok {
		// The login was for the repository, not for a registry that it names.
		if !c.Access.PassCredentials {
			c = c.WithoutLogin()
		}
		return c.fromRegistry(ctx, ref, entry.Version)
	}
	sum := "sha256:" + strings.TrimPrefix(entry.Digest, "sha256:")
	found, err := c.download(ctx, r, address, sum)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(address), err)
	}
	// Publishers do replace archives without renewing their index, and Helm takes those.
	if digest.Valid(sum) && digest.Of(found.Archive) != sum {
		fmt.Fprintf(c.Stderr, "WARNING: %s does not have the digest that the repository's index gives for it\n", Redact(address))
	}
	return found, nil
}

func (c *Client) download(ctx context.Context, r repository, address, sum string) (*Chart, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	found := &Chart{FileName: path.Base(u.Path)}
	found.Archive, err = c.cached(sum, func() ([]byte, error) {
		// Some servers label a .tgz as gzip-encoded; with an encoding named here, Go leaves it packed.
		header := http.Header{"Accept": {"application/gzip,application/octet-stream"}, "Accept-Encoding": {"identity"}}
		return c.get(ctx, r, address, chart.MaxArchiveBytes, header)
	})
	if err != nil || !c.Provenance {
		return found, err
	}
	file, query, hasQuery := strings.Cut(address, "?")
	if address = file + ".prov"; hasQuery {
		address += "?" + query
	}
	if found.Provenance, err = c.get(ctx, r, address, MaxProvenanceBytes, nil); err != nil {
		return nil, fmt.Errorf("fetching its provenance file: %w", err)
	}
	return found, nil
}

// resolve returns the URL of a file that the index names. The repository's query
// is kept, as it may be what grants access.
func (r repository) resolve(ref string) (string, error) {
	base, err := parseURL(r.URL)
	if err != nil {
		return "", err
	}
	relative, err := url.Parse(ref)
	if err != nil {
		return "", fmt.Errorf("the index has the invalid URL %q", Redact(ref))
	}
	if relative.IsAbs() {
		return ref, nil
	}
	u := base.JoinPath("/").ResolveReference(relative)
	u.RawQuery = cmp.Or(base.RawQuery, u.RawQuery)
	return u.String(), nil
}
