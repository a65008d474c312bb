package objects

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/ncw/swift/v2"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// SwiftConfig is for OpenStack Swift.
type SwiftConfig struct {
	AuthURL, Region, Interface                           string
	Username, Password, UserDomain                       string
	Project, ProjectID, ProjectDomain                    string
	ApplicationCredentialID, ApplicationCredentialSecret string
}

type swiftBackend struct {
	connection *swift.Connection
	container  string
}

func connectSwift(c Config, client *http.Client) (backend, error) {
	s := c.Swift
	endpoint := swift.EndpointType(strings.TrimSuffix(cmp.Or(s.Interface, "public"), "URL"))
	switch {
	case s.AuthURL == "":
		return nil, problem.New(problem.Invalid, "%s swift needs %s (or OS_AUTH_URL)", c.flag("blob-store"), c.flag("swift-auth-url"))
	case (s.Username == "" || s.Password == "") && (s.ApplicationCredentialID == "" || s.ApplicationCredentialSecret == ""):
		return nil, problem.New(problem.Invalid, "%s swift needs a credential: give %s and %s, or %s and %s (or their OS_ variables)", c.flag("blob-store"),
			c.flag("swift-username"), c.flag("swift-password"), c.flag("swift-application-credential-id"), c.flag("swift-application-credential-secret"))
	case endpoint != swift.EndpointTypePublic && endpoint != swift.EndpointTypeInternal && endpoint != swift.EndpointTypeAdmin:
		return nil, problem.New(problem.Invalid, "unknown %s %q: use public, internal or admin", c.flag("swift-interface"), s.Interface)
	}
	if err := c.checkURL("swift-auth-url", s.AuthURL); err != nil {
		return nil, err
	}
	connection := &swift.Connection{
		Region: s.Region, EndpointType: endpoint,
		UserName: s.Username, ApiKey: s.Password, Domain: cmp.Or(s.UserDomain, "Default"),
		Tenant: s.Project, TenantId: s.ProjectID, TenantDomain: s.ProjectDomain,
		ApplicationCredentialId: s.ApplicationCredentialID, ApplicationCredentialSecret: s.ApplicationCredentialSecret,
		// The one retry is how it replaces a token that has expired.
		Transport: client.Transport, Retries: 1, ConnectTimeout: c.Timeout, Timeout: c.Timeout,
	}
	connection.AuthUrl, connection.AuthVersion = authVersion(s.AuthURL)
	return swiftBackend{connection: connection, container: c.Container}, nil
}

// authVersion reads the version from the end of the path, where the library would
// take any "v2" in a host's name for it. OpenStack's own files often give none.
func authVersion(address string) (string, int) {
	address = strings.TrimRight(address, "/")
	u, _ := url.Parse(address)
	switch strings.TrimSuffix(path.Base(u.Path), ".0") {
	case "v1", "1", "auth":
		return address, 1
	case "v2":
		return address, 2
	case "v3":
		return address, 3
	}
	return address + "/v3", 3
}

func (s swiftBackend) put(ctx context.Context, name string, data []byte) error {
	return s.connection.ObjectPutBytes(ctx, s.container, name, data, "application/octet-stream")
}

func (s swiftBackend) get(ctx context.Context, name string) ([]byte, error) {
	data, err := s.connection.ObjectGetBytes(ctx, s.container, name)
	if !errors.Is(err, swift.ObjectNotFound) {
		return data, err
	}
	// Swift is eventually consistent: only all of its replicas can say that a new
	// object is not there.
	var newest strings.Builder
	_, err = s.connection.ObjectGet(ctx, s.container, name, &newest, true, swift.Headers{"X-Newest": "true"})
	return []byte(newest.String()), err
}

func (s swiftBackend) delete(ctx context.Context, name string) error {
	return s.connection.ObjectDelete(ctx, s.container, name)
}

// list ends only at an empty page, as some services return short ones earlier.
func (s swiftBackend) list(ctx context.Context, folder, token string, size int) ([]string, string, error) {
	names, err := s.connection.ObjectNames(ctx, s.container, &swift.ObjectsOpts{Prefix: folder, Delimiter: '/', Marker: token, Limit: size})
	if len(names) == 0 {
		return nil, "", err
	}
	return names, names[len(names)-1], err
}

func (swiftBackend) answer(err error) answer {
	if refusal, ok := errors.AsType[*swift.Error](err); ok {
		return answer{status: refusal.StatusCode, noContainer: errors.Is(err, swift.ContainerNotFound)}
	}
	return answer{}
}
