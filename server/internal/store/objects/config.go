package objects

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The values of Config.Provider.
const (
	Inline = "inline"
	S3     = "s3"
	GCS    = "gcs"
	Azure  = "azure"
	Swift  = "swift"
)

const defaultTimeout = time.Minute

// Config says where blobs are. The zero value keeps them beside the records.
type Config struct {
	Provider, Container, Prefix string
	// Endpoint replaces the provider's public address.
	Endpoint string
	// WorkloadIdentity lets the provider's library find the machine's credential.
	WorkloadIdentity bool
	// Timeout bounds a call, with its retries.
	Timeout time.Duration

	S3    S3Config
	GCS   GCSConfig
	Azure AzureConfig
	Swift SwiftConfig

	// Dial, if set, makes every connection, and no proxy is used.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// flagPrefix is that of AddFlags, so that messages name the right flag.
	flagPrefix string
}

// External reports whether blobs are in an object store.
func (c Config) External() bool { return c.Provider != "" && c.Provider != Inline }

// String names the place, such as s3://bucket/prefix. It holds no credential.
func (c Config) String() string {
	if !c.External() {
		return Inline
	}
	return strings.TrimSuffix(c.Provider+"://"+c.Container+"/"+c.folder(), "/")
}

// Same reports whether two configs are sure to name one place. Equal names are not
// enough: another service or account may have such a container too.
func (c Config) Same(other Config) bool {
	return c.String() == other.String() && slices.EqualFunc(c.settings(), other.settings(), func(a, b setting) bool {
		return a.text == nil || a.name == "blob-prefix" || *a.text == *b.text
	})
}

// folder is what the names of all objects start with.
func (c Config) folder() string {
	if prefix := strings.Trim(c.Prefix, "/"); prefix != "" {
		return prefix + "/"
	}
	return ""
}

func (c Config) flag(name string) string { return "--" + c.flagPrefix + name }

// plainName is what every provider takes unescaped.
var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.=-]*$`)

// Check refuses settings that can't work or would be ignored. It calls nobody.
func (c Config) Check() error {
	provider := cmp.Or(c.Provider, Inline)
	if !slices.Contains([]string{Inline, S3, GCS, Azure, Swift}, provider) {
		return problem.New(problem.Invalid, "unknown %s %q: use inline, s3, gcs, azure or swift", c.flag("blob-store"), provider)
	}
	for _, s := range c.settings() {
		if s.proves() && c.WorkloadIdentity {
			return problem.New(problem.Invalid, "give either %s or %s", c.flag(s.name), c.flag("blob-workload-identity"))
		}
		if s.given() && !slices.Contains(s.providers, provider) {
			return problem.New(problem.Invalid, "%s has no effect with %s %s: it is for %s",
				c.flag(s.name), c.flag("blob-store"), provider, strings.Join(s.providers, ", "))
		}
	}
	switch prefix := strings.Trim(c.Prefix, "/"); {
	case !c.External():
		return nil
	case c.Container == "":
		return problem.New(problem.Invalid, "%s %s needs %s, the name of a bucket or container that exists", c.flag("blob-store"), provider, c.flag("blob-container"))
	case !plainName.MatchString(c.Container):
		return problem.New(problem.Invalid, "%s takes a bare name of letters, digits and _.=-, not a URL or a path: a folder in it goes in %s", c.flag("blob-container"), c.flag("blob-prefix"))
	case prefix != "" && slices.ContainsFunc(strings.Split(prefix, "/"), func(part string) bool { return !plainName.MatchString(part) }):
		return problem.New(problem.Invalid, "%s %q must be names of letters, digits and _.=-, joined by single slashes", c.flag("blob-prefix"), c.Prefix)
	case len(prefix) > 512:
		return problem.New(problem.Invalid, "%s has %d bytes, and the limit is 512", c.flag("blob-prefix"), len(prefix))
	case c.Timeout < 0:
		return problem.New(problem.Invalid, "%s must not be negative", c.flag("blob-timeout"))
	}
	return c.checkURL("blob-endpoint", c.Endpoint)
}

// checkURL doesn't quote a refused address, as it may hold a password or a token.
func (c Config) checkURL(flag, address string) error {
	u, err := url.Parse(address)
	if address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "") {
		return problem.New(problem.Invalid, "%s must be an http:// or https:// URL with no password and no query", c.flag(flag))
	}
	return nil
}

// noCredential is the refusal for a provider that was given none.
func (c Config) noCredential(flags string) error {
	return problem.New(problem.Invalid, "%s %s needs a credential: give %s, or %s to use that of the Pod or machine",
		c.flag("blob-store"), c.Provider, flags, c.flag("blob-workload-identity"))
}
