// Package fetch downloads charts from HTTP repositories and OCI registries, with
// the user's Helm configuration, and shares Helm's cache of them.
//
// Helm's own downloader is not used: it links Helm's Kubernetes client and a
// WebAssembly runtime, reads without a limit, and cannot be cancelled.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/cli/internal/source/plugin"
	"github.com/flotilla-sh/flotilla/internal/pemtext"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// AnyVersion is the range that takes in pre-releases too.
	AnyVersion = ">0.0.0-0"

	// MaxProvenanceBytes bounds a provenance file.
	MaxProvenanceBytes = 4 << 20
	maxIndexBytes      = 256 << 20

	requestTimeout = 5 * time.Minute
	// headerTimeout leaves a repository time to generate its index.
	headerTimeout = time.Minute
)

// Client downloads charts and files.
type Client struct {
	// These four are Helm's files and directories.
	RepositoryConfig, RepositoryCache, RegistryConfig, ContentCache string

	Plugins plugin.Set
	// Access overrides what Helm's configuration has for a repository or registry.
	Access    Access
	PlainHTTP bool
	// Provenance makes each chart come with its provenance file.
	Provenance bool
	// Retries is how often a download is repeated after a transient failure.
	Retries uint
	Stderr  io.Writer
}

// Chart is a chart's archive, as it was published.
type Chart struct {
	Archive, Provenance []byte
	// FileName is empty for a chart from a registry.
	FileName string
}

// Access says how to log in to a server, and how to trust it.
type Access struct {
	Username        string `yaml:"username"`
	Password        string `yaml:"password"`
	PassCredentials bool   `yaml:"pass_credentials_all"`
	CAFile          string `yaml:"caFile"`
	CertFile        string `yaml:"certFile"`
	KeyFile         string `yaml:"keyFile"`
	Insecure        bool   `yaml:"insecure_skip_tls_verify"`
}

// WithoutLogin returns a client that logs in only as Helm's configuration says.
func (c Client) WithoutLogin() *Client {
	c.Access.Username, c.Access.Password, c.Access.PassCredentials = "", "", false
	return &c
}

// At downloads the chart at a URL. Only an oci:// one takes a version.
func (c *Client) At(ctx context.Context, address, version string) (*Chart, error) {
	if ref, ok := strings.CutPrefix(address, ociScheme); ok {
		return c.fromRegistry(ctx, ref, version)
	}
	r, err := c.repositoryAt(address)
	if err != nil {
		return nil, err
	}
	return c.download(ctx, r, address, "")
}

// File downloads at most limit bytes, with no login.
func (c *Client) File(ctx context.Context, address string, limit int64) ([]byte, error) {
	return c.get(ctx, repository{}, address, limit, nil)
}

// or fills what a leaves out from b.
func (a Access) or(b Access) Access {
	if a.Username == "" && a.Password == "" {
		a.Username, a.Password = b.Username, b.Password
	}
	if a.CertFile == "" && a.KeyFile == "" {
		a.CertFile, a.KeyFile = b.CertFile, b.KeyFile
	}
	a.CAFile = cmp.Or(a.CAFile, b.CAFile)
	a.PassCredentials = a.PassCredentials || b.PassCredentials
	a.Insecure = a.Insecure || b.Insecure
	return a
}

func (a Access) httpClient() (*http.Client, error) {
	config := &tls.Config{InsecureSkipVerify: a.Insecure}
	if a.CAFile != "" {
		bundle, err := os.ReadFile(a.CAFile)
		if err != nil {
			return nil, problem.New(problem.Invalid, "reading the CA file: %w", err)
		}
		if config.RootCAs = pemtext.Pool(bundle); config.RootCAs == nil {
			return nil, problem.New(problem.Invalid, "the CA file %s holds no PEM certificate", a.CAFile)
		}
	}
	if a.CertFile != "" || a.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, problem.New(problem.Invalid, "loading the client certificate (--cert-file and --key-file): %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.ResponseHeaderTimeout = config, headerTimeout
	return &http.Client{Transport: transport, Timeout: requestTimeout}, nil
}

// Redact returns a URL without its login and query, which may be secret. Any
// other text is returned as it is.
func Redact(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		return address
	}
	if _, err := url.Parse(address); err != nil {
		// A password with a bare / or ? ends only at the last @.
		rest = rest[strings.LastIndex(rest, "@")+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(host, "@")+1:]
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme == "" {
		return nil, problem.New(problem.Invalid, "%q is not a URL", Redact(address))
	}
	return u, nil
}
