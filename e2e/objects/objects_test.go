// Package objects_test runs the built server with its blobs in SeaweedFS, over S3.
package objects_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed/objectstore"
)

// chart has too much in it for any of its blobs to stay in a record.
func chart(t *testing.T) string {
	noise := fleettest.Noise(16 << 10)
	return fleettest.Chart(t, fleettest.Files{
		"templates/noise.yaml":    fleettest.ConfigMap("noise", "x"+noise),
		"templates/settings.yaml": fleettest.ConfigMap("settings", "{{ .Values.value | quote }}"),
	})
}

// breakable returns a way to the object store that is shut while down is set.
func breakable(t *testing.T, endpoint string, down *atomic.Bool) string {
	target, err := url.Parse(endpoint)
	fleettest.Check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestServerOnS3(t *testing.T) {
	bucket, err := objectstore.Start(t.Context(), "s3")
	fleettest.Check(t, err)
	t.Cleanup(bucket.Stop)
	var down atomic.Bool
	secret := bucket.Flags[bucket.Secret]
	delete(bucket.Flags, bucket.Secret)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	t.Setenv("AWS_SESSION_TOKEN", "")
	args := bucket.Args("--blob-prefix=prod", "--blob-endpoint="+breakable(t, bucket.Flags["blob-endpoint"], &down))
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: t.TempDir(), Paths: []fleet.Path{fleet.GRPC}, ServerArgs: args})
	fleettest.Check(t, err)
	t.Cleanup(f.Stop)
	s, first := fleettest.NewScope(t, f, fleet.GRPC), chart(t)
	s.Flotilla.OK("install", "app", first, "--set", "value=1")

	down.Store(true)
	second := chart(t)
	fleettest.Mentions(t, s.Flotilla.Fails("upgrade", "app", second), "store cannot write", "s3://flotilla/prod: it is unavailable")
	fleettest.Mentions(t, s.Flotilla.Fails("get", "manifest", "app"), "store cannot be read")
	s.WantHistory("app", "1 deployed")
	down.Store(false)
	s.Flotilla.OK("upgrade", "app", second, "--set", "value=2")

	f.Server.Kill()
	server := fleettest.NewTool(t, fleet.Program{Path: f.Server.Command.Path})
	for flags, want := range map[string]string{
		"--s3-secret-access-key=" + bucket.Wrong: "the credential is wrong",
		"--blob-container=absent":                "the container does not exist",
		"--blob-prefix=staging":                  "keeps its blobs in s3://flotilla/prod",
		"--data-dir=" + t.TempDir():              "holds the blobs of store",
		"--digest-algo=md5":                      "use sha256 or sha512",

		"--blob-store=inline --blob-container= --blob-prefix= --blob-endpoint= --s3-access-key-id=": "not inline",
	} {
		fleettest.Mentions(t, server.Fails(slices.Concat(f.Server.Command.Args, strings.Fields(flags))...), want)
	}

	// The records move into the cluster, and the blobs stay.
	stored := fleettest.NewTool(t, server.With(append(args, "--data-dir", f.Server.DataDir, "--kubeconfig", s.Kubeconfig)...))
	stored.OK("migrate", "--to-storage=secret")
	f.Server.Command.Args = append(f.Server.Command.Args, "--storage=secret", "--kubeconfig", s.Kubeconfig, "--digest-algo=sha512")
	fleettest.Check(t, f.Server.Start(t.Context()))
	fleettest.Check(t, f.AwaitOnline(t.Context()))
	s.Flotilla.OK("upgrade", "app", first, "--set", "value=3")
	s.Flotilla.OK("rollback", "app", "2")
	if got := s.ConfigMap("settings")["value"]; got != "2" {
		t.Errorf("the rollback left the value %q", got)
	}
	fleettest.Mentions(t, stored.OK("verify", "--storage=secret"), "No faults")
	backup := filepath.Join(t.TempDir(), "backup")
	stored.OK("backup", backup, "--storage=secret")
	down.Store(true)
	fleettest.Mentions(t, server.OK("verify", backup, "--data-dir", f.Server.DataDir), "No faults")

	log, err := os.ReadFile(f.Server.Command.Log)
	fleettest.Check(t, err)
	if strings.Contains(string(log)+server.OK("--help"), secret) {
		t.Error("the secret is in the log or the help")
	}
}
