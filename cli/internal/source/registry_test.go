package source_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func newRegistry() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

func host(url string) string { return url[strings.Index(url, "//")+2:] }

// push returns the digest of the manifest.
func (u *user) push(to, name, version string) string {
	u.Helper()
	u.chart(name, version)
	u.helm("package", name)
	u.must(os.RemoveAll(name))
	out, err := exec.CommandContext(u.Context(), u.helmPath, "push", name+"-"+version+".tgz", to, "--plain-http").CombinedOutput()
	if err != nil {
		u.Fatalf("helm push: %v\n%s", err, out)
	}
	return regexp.MustCompile(`sha256:\w+`).FindString(string(out))
}

func TestRegistryReferences(t *testing.T) {
	u := newUser(t)
	at := "oci://" + host(u.serve(newRegistry())) + "/team"
	app := at + "/app"
	old := u.push(at, "app", "1.2.0")
	for _, version := range []string{"1.10.0", "2.0.0+build.7", "3.0.0-rc.1"} {
		u.push(at, "app", version)
	}
	u.must(os.RemoveAll("HELM_CACHE_HOME"))

	u.agrees("2.0.0+build.7", app, "--plain-http")
	u.agrees("2.0.0+build.7", app, "--plain-http", "--version", "2.0.0+build.7")
	u.agrees("1.10.0", app, "--plain-http", "--version", ">=1.0.0 <2")
	u.agrees("3.0.0-rc.1", app, "--plain-http", "--devel")
	u.agrees("1.2.0", app+":1.2.0", "--plain-http")
	u.agrees("1.2.0", app+"@"+old, "--plain-http")
	u.agrees("1.2.0", app+":1.2.0@"+old, "--plain-http")
	u.gives("1.2.0", app+":1.2.0", "--plain-http", "--devel")
	u.gives("1.10.0", "app", "--repo", at, "--plain-http", "--version", "1.x")
	u.refuses(problem.Invalid, "is empty", app+"@", "--plain-http")
	u.refuses(problem.Invalid, "digest mismatch", app+":1.10.0@"+old, "--plain-http")
	u.refuses(problem.Invalid, "its tag is 1.2.0", app+":1.2.0", "--plain-http", "--version", "1.10.0")
	u.refuses(problem.NotFound, "app:9.0.0: not found", app, "--plain-http", "--version", "9.0.0")
	u.refuses(problem.NotFound, "404", at+"/other", "--plain-http")
	u.refuses(problem.Invalid, "--plain-http", app)
	u.refuses(problem.Invalid, "the form is oci://HOST/NAME", at+"/App", "--plain-http")
	u.refuses(problem.Chart, "without a provenance file", app, "--plain-http", "--verify")
}

func TestRegistryLoginAndRetry(t *testing.T) {
	u := newUser(t)
	backend := newRegistry()
	u.push("oci://"+host(u.serve(backend)), "app", "1.0.0")
	u.must(os.RemoveAll("HELM_CACHE_HOME"))
	var requests atomic.Int32
	private := host(u.serve(withLogin(flaky("/blobs/", backend, &requests, busy, cutShort))))
	app := "oci://" + private + "/app"

	u.refuses(problem.Unauthenticated, "helm registry login", app, "--plain-http")
	u.refuses(problem.Unauthenticated, "401", app, "--plain-http", "--username", "me", "--password", "wrong")
	u.gives("1.0.0", app, "--plain-http", "--username", "me", "--password", "hunter2")
	u.helm("registry", "login", private, "--plain-http", "--username", "me", "--password", "hunter2")
	u.gives("1.0.0", app, "--plain-http")
	if got := requests.Load(); got != 3 {
		t.Errorf("%d requests for the archive, want two failures, a success and then none", got)
	}
	u.must(os.Rename("HELM_CONFIG_HOME/registry/config.json", "DOCKER_CONFIG/config.json"))
	u.gives("1.0.0", app, "--plain-http", "--registry-config", "DOCKER_CONFIG/config.json")
	u.write(".", map[string]string{"HELM_CONFIG_HOME/registry/config.json": `{"auths": {"unused.invalid": {}}}`})
	u.agrees("1.0.0", app, "--plain-http")
}

func TestTLS(t *testing.T) {
	u := newUser(t)
	routes := http.NewServeMux()
	routes.Handle("/", site())
	routes.Handle("/v2/", newRegistry())
	u.publish("app", "1.0.0")
	u.push("oci://"+host(u.serve(routes)), "app", "1.0.0")

	server := httptest.NewUnstartedServer(routes)
	// Under TLS 1.3 a client hears of its refusal only later, perhaps as a reset.
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	u.must(err)
	u.write(".", map[string]string{
		"cert.pem":   string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key.pem":    string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"marked.pem": "\ufeff" + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	})
	for _, ref := range []string{server.URL + "/app-1.0.0.tgz", "oci://" + host(server.URL) + "/app"} {
		u.refuses(problem.Invalid, "--ca-file", ref)
		u.refuses(problem.Invalid, "holds no PEM certificate", ref, "--ca-file", "key.pem")
		u.refuses(problem.Unauthenticated, "--cert-file", ref, "--ca-file", "cert.pem")
		u.agrees("1.0.0", ref, "--ca-file", "cert.pem", "--cert-file", "cert.pem", "--key-file", "key.pem")
		u.gives("1.0.0", ref, "--ca-file", "marked.pem", "--cert-file", "cert.pem", "--key-file", "key.pem")
		u.gives("1.0.0", ref, "--insecure-skip-tls-verify", "--cert-file", "cert.pem", "--key-file", "key.pem")
	}
	u.helm("repo", "add", "ours", server.URL, "--ca-file", "cert.pem", "--cert-file", "cert.pem", "--key-file", "key.pem")
	u.gives("1.0.0", "ours/app", "--content-cache", "")
}
