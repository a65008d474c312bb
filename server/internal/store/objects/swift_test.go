package objects

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/ncw/swift/v2"
)

// TestKeystone puts a simulated Keystone, which knows two requests, before swifttest.
func TestKeystone(t *testing.T) {
	t.Parallel()
	server := start(t, Swift)
	own := &swift.Connection{AuthUrl: server.Flags["swift-auth-url"], UserName: server.Flags["swift-username"], ApiKey: server.Flags["swift-password"], Transport: newTransport(configure(t))}
	check(t, own.Authenticate(t.Context()))
	keystone := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		has := func(part string) bool { return strings.Contains(string(body), part) }
		user := has(`"name":"ops"`) && has(`"password":"right"`) && has(`"domain":{"name":"corp"}`) && has(`"project":{"id":"p1"}`)
		application := has(`"application_credential":{"id":"a1","secret":"right"`)
		if r.URL.Path != "/identity/v3/auth/tokens" || !user && !application {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("X-Subject-Token", own.AuthToken)
		fmt.Fprintf(w, `{"token": {"catalog": [{"type": "object-store", "endpoints": [
			{"interface": "public", "region": "west", "url": "http://127.0.0.1:1"},
			{"interface": "internal", "region": "east", "url": "http://127.0.0.1:1"},
			{"interface": "internal", "region": "west", "url": %q}]}]}}`, own.StorageUrl)
	}))
	defer keystone.Close()

	base := server.Args("--swift-auth-url="+keystone.URL+"/identity/", "--swift-region=west", "--swift-interface=internalURL", "--swift-username=", "--swift-password=")
	for secret, identity := range map[string][]string{
		"--swift-password=":                      {"--swift-username=ops", "--swift-user-domain=corp", "--swift-project-id=p1"},
		"--swift-application-credential-secret=": {"--swift-application-credential-id=a1"},
	} {
		args := slices.Concat(base, identity)
		check(t, open(t, append(args, secret+"right")...).Put(t.Context(), "key", []byte("x")))
		_, err := Open(t.Context(), configure(t, append(args, secret+"guess")...))
		wantError(t, err, "the credential is wrong")
	}
}
