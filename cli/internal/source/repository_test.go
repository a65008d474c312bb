package source_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// publish adds versions of a chart to the repository in the folder "site".
func (u *user) publish(name string, versions ...string) {
	u.Helper()
	for _, version := range versions {
		u.chart(name, version)
		u.helm("package", name, "--destination", "site")
	}
	u.must(os.RemoveAll(name))
	u.helm("repo", "index", "site")
}

func site() http.Handler { return http.FileServer(http.Dir("site")) }

func (u *user) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	u.Cleanup(server.Close)
	return server.URL
}

func withLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != "me" || password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestRepositoryVersions(t *testing.T) {
	u := newUser(t)
	u.publish("app", "1.2.0", "1.10.0", "2.0.0+build.7", "3.0.0-rc.1")
	u.publish("preview", "0.1.0-alpha")
	url := u.serve(http.StripPrefix("/charts", site())) + "/charts"
	u.helm("repo", "add", "ours", url)

	u.agrees("2.0.0+build.7", "ours/app")
	u.agrees("1.10.0", "ours/app", "--version", "^1")
	u.agrees("1.2.0", "ours/app", "--version", "v1.2", "--devel")
	u.agrees("3.0.0-rc.1", "app", "--repo", url+"/", "--devel")
	u.agrees("1.2.0", url+"/app-1.2.0.tgz")
	u.refuses(problem.NotFound, `matches "9.x"; the newest is 3.0.0-rc.1`, "ours/app", "--version", "9.x")
	u.refuses(problem.Invalid, "neither a version nor a range", "ours/app", "--version", "newest")
	u.refuses(problem.NotFound, "--devel", "ours/preview")
	u.refuses(problem.NotFound, `chart "other" not found`, "ours/other")
	u.refuses(problem.NotFound, "/nowhere/index.yaml: the server answered 404", "app", "--repo", url+"/nowhere")
	u.refuses(problem.Invalid, "is not a URL", "app", "--repo", "ours")

	// The cached index decides what is latest, but hides nothing that is asked for.
	u.publish("app", "2.1.0")
	u.agrees("2.0.0+build.7", "ours/app")
	u.gives("2.1.0", "ours/app", "--version", "2.1.0")
	u.helm("repo", "index", "site", "--json")
	u.agrees("2.1.0", "app", "--repo", url)
}

func TestContentCacheIsSharedWithHelm(t *testing.T) {
	u := newUser(t)
	u.publish("app", "1.0.0", "2.0.0")
	u.helm("repo", "add", "ours", u.serve(site()))
	u.helm("template", "ours/app", "--version", "1.0.0")
	u.gives("2.0.0", "ours/app")
	u.must(os.Rename("site", "away"))
	u.gives("1.0.0", "ours/app", "--version", "1.0.0")
	u.agrees("2.0.0", "ours/app")

	u.must(os.Rename("away", "site"))
	cached, err := filepath.Glob("HELM_CACHE_HOME/content/*/*.chart")
	u.must(err)
	for _, path := range cached {
		u.must(os.Truncate(path, 100))
	}
	u.gives("2.0.0", "ours/app")
	u.gives("2.0.0", "ours/app", "--content-cache", "site/index.yaml/not-a-folder")

	u.must(os.Rename("site/app-2.0.0.tgz", "site/app-1.0.0.tgz"))
	if u.gives("2.0.0", "ours/app", "--version", "1.0.0"); !strings.Contains(u.stderr.String(), "does not have the digest") {
		t.Errorf("no warning of a replaced archive: %q", &u.stderr)
	}
}

func TestRepositoryLogin(t *testing.T) {
	u := newUser(t)
	u.publish("app", "1.0.0")
	url := u.serve(withLogin(site()))
	login := []string{"app", "--repo", url, "--username", "me", "--password", "hunter2", "--content-cache", ""}
	u.refuses(problem.Unauthenticated, "--username", "app", "--repo", url)
	u.gives("1.0.0", login...)
	u.helm("repo", "add", "ours", url, "--username", "me", "--password", "hunter2")
	u.agrees("1.0.0", "ours/app")
	u.gives("1.0.0", url+"/app-1.0.0.tgz")

	u.helm("repo", "index", "site", "--url", u.serve(withLogin(site())))
	u.refuses(problem.Unauthenticated, "app-1.0.0.tgz", login...)
	u.gives("1.0.0", append(login, "--pass-credentials")...)
}

func TestRepositoryQueryAndEncoding(t *testing.T) {
	u := newUser(t)
	u.publish("app", "1.0.0")
	url := u.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("sig") != "hunter2" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		site().ServeHTTP(w, r)
	}))
	u.agrees("1.0.0", "app", "--repo", url+"?sig=hunter2")
	if message := u.refuses(problem.PermissionDenied, "403", "app", "--repo", url+"?sig=hunter3"); strings.Contains(message, "hunter") {
		t.Errorf("a secret is in %q", message)
	}
}

// flaky fails each request for path in the next of the given ways, and then no more.
func flaky(path string, next http.Handler, requests *atomic.Int32, failures ...http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, path) {
			if n := int(requests.Add(1)); n <= len(failures) {
				failures[n-1](w, r)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func busy(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func cutShort(w http.ResponseWriter, _ *http.Request) {
	_, _ = w.Write([]byte{0x1f})
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func TestDownloadsAreRetried(t *testing.T) {
	u := newUser(t)
	u.publish("app", "1.0.0")
	var requests atomic.Int32
	url := u.serve(flaky(".tgz", site(), &requests, busy, cutShort, hangUp))
	expect := func(want int32) {
		t.Helper()
		if got := requests.Swap(0); got != want {
			t.Errorf("%d requests, want %d", got, want)
		}
	}
	u.refuses(problem.Unavailable, "503", url+"/app-1.0.0.tgz", "--http-retry", "0")
	expect(1)
	u.refuses(problem.Unavailable, "tried 2 times", url+"/app-1.0.0.tgz", "--http-retry", "1")
	expect(2)
	u.gives("1.0.0", url+"/app-1.0.0.tgz")
	u.refuses(problem.NotFound, "404", url+"/other.tgz")
	expect(5)
}

func TestDownloadEndsWithItsContext(t *testing.T) {
	u := newUser(t)
	ctx, cancel := context.WithCancel(t.Context())
	url := u.serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	c := u.parse(url + "/app.tgz")
	if _, err := source.Load(ctx, c.ref, c.chart, c.helm, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEndlessDownloadIsRefused(t *testing.T) {
	u := newUser(t)
	url := u.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}))
	u.refuses(problem.Limit, "limit of 100 MiB", url+"/app.tgz")
}
