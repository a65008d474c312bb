package install_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/oidcserver"
	"github.com/flotilla-sh/flotilla/e2e/internal/wire"
	"github.com/flotilla-sh/flotilla/internal/testbed/objectstore"
)

// proxy returns the URL of one that leads only to the site's server, and counts its tunnels.
func (s site) proxy(tunnels *atomic.Int32) string {
	service, err := cluster.Client.CoreV1().Services(s.namespace).Get(s.Context(), "flotilla-server", metav1.GetOptions{})
	s.check(err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnels.Add(1)
		wire.Tunnel(r.Context(), w, net.JoinHostPort(service.Spec.ClusterIP, "44134"))
	}))
	s.Cleanup(proxy.Close)
	return proxy.URL
}

func TestAnObjectStoreAnIssuerAProxyAndImpersonationWorkFromPods(t *testing.T) {
	s := newSite(t, "settings")
	bucket, err := objectstore.Start(t.Context(), "s3")
	s.check(err)
	defer bucket.Stop()
	issuer := oidcserver.Start(oidcserver.User{Name: "ada"})
	defer issuer.Close()
	s.restricted(s.namespace)
	s.secret("bucket", map[string]string{
		"AWS_ACCESS_KEY_ID": bucket.Flags["s3-access-key-id"], "AWS_SECRET_ACCESS_KEY": bucket.Flags["s3-secret-access-key"], "AWS_SESSION_TOKEN": "",
	})
	s.secret("issuer", map[string]string{"ca.crt": issuer.CA})
	dir := t.TempDir()
	fleettest.Files{"values.yaml": fmt.Sprintf(`
blobs: {endpoint: %q}
oidc: {ca: /etc/issuer/ca.crt}
extraVolumes: [{name: issuer, secret: {secretName: issuer}}]
extraVolumeMounts: [{name: issuer, mountPath: /etc/issuer}]
`, bucket.Flags["blob-endpoint"])}.Write(t, dir)
	s.flotilla.OK(s.in("init", "-f", filepath.Join(dir, "values.yaml"), "--oidc-issuer", issuer.URL, "--oidc-audience", oidcserver.Client,
		"--blob-store", "s3", "--blob-container", objectstore.Container, "--blob-prefix", "hub", "--blob-secret", "bucket")...)

	var tunnels atomic.Int32
	s.flotilla.OK("cluster", "add", "lock", kubeContext, "--proxy", s.proxy(&tunnels),
		"--namespaces", "settings-shop", "--impersonate-users", "--set", "rbac.impersonable={flotilla:oidc:ada}")
	s.want("the proxy was used", tunnels.Load() > 0, "true")

	token, err := issuer.IDToken(t.Context(), "ada", oidcserver.Client, time.Hour)
	s.check(err)
	s.flotilla.OK("access", "grant", "--user", "oidc:ada", "--role", "deployer", "--cluster", "lock", "-n", "settings-shop")
	admin := fleettest.NewTool(t, s.flotilla.With("--cluster", "lock", "-n", "settings-shop"))
	ada := fleettest.NewTool(t, admin.With("--token", token))
	// A small blob would stay in its record.
	noise := fleettest.Noise(16 << 10)
	chart := s.chart("x" + noise)
	fleettest.Mentions(t, ada.Fails("install", "web", chart), "permission denied", "flotilla:oidc:ada")
	s.allow("settings-shop", rbacv1.Subject{Kind: "User", Name: "flotilla:oidc:ada"})
	ada.OK("install", "web", chart)
	fleettest.Mentions(t, admin.Fails("upgrade", "web", chart), "impersonate", "flotilla:admin")

	// A new Pod has nothing in memory, and so reads the manifest from the bucket.
	s.flotilla.OK(s.in("init", "--upgrade", "--image", nextServer)...)
	fleettest.Mentions(t, ada.OK("get", "manifest", "web"), noise)
	s.flotilla.OK("cluster", "remove", "lock")
	s.flotilla.OK(s.in("reset")...)
}
