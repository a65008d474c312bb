package local_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
)

// tap sees each request of a module, and passes it on by calling next.
type tap func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func tapped(r *mt.Release, tap tap) *local.Module {
	config := rest.CopyConfig(cluster.Config)
	config.Wrap(func(inner http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			return tap(request, func() (*http.Response, error) { return inner.RoundTrip(request) })
		})
	})
	return newModule(r.T, config)
}

func writes(request *http.Request) bool {
	return request.Method != http.MethodGet && !request.URL.Query().Has("dryRun")
}

// recorded gives the release a module whose requests in its namespace are returned,
// and forgotten, by the function.
func recorded(r *mt.Release) func() []string {
	var mu sync.Mutex
	var requests []string
	r.Cluster = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if _, path, ok := strings.Cut(request.URL.Path, "/namespaces/"+r.Namespace+"/"); ok {
			method := request.Method
			if request.URL.Query().Has("dryRun") {
				method = "TRY"
			}
			mu.Lock()
			requests = append(requests, method+" "+path)
			mu.Unlock()
		}
		return next()
	})
	return func() (taken []string) {
		mu.Lock()
		defer mu.Unlock()
		taken, requests = requests, nil
		slices.Sort(taken)
		return taken
	}
}

// stalled returns a module whose first write to the named object hangs on its
// way, a function that waits for that, and one that lets it go on.
func stalled(r *mt.Release, name string) (m *local.Module, await, release func()) {
	var reached atomic.Bool
	gate := make(chan struct{})
	m = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if writes(request) && strings.HasSuffix(request.URL.Path, "/"+name) && !reached.Swap(true) {
			select {
			case <-gate:
			case <-r.Context().Done():
			}
		}
		return next()
	})
	return m, func() { r.Eventually("the write was made", reached.Load) }, func() { close(gate) }
}

// restricted returns a module that may do only what the rules, in YAML, allow in
// the release's namespace, where it also keeps its journal.
func restricted(r *mt.Release, rules string) *local.Module {
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: limits}"
	r.Put(r.Unclaimed("{" + rbac + ", kind: Role, rules: [" + rules + "]}"))
	r.Put(r.Unclaimed("{" + rbac + ", kind: RoleBinding, roleRef: {kind: Role, name: limits}, subjects: [{kind: User, name: limited}]}"))
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = "limited"
	m, err := local.New(config, local.Options{Namespace: r.Namespace})
	r.Check(err)
	r.Eventually("the role is in force", func() bool {
		_, err := m.Inspect(r.Context(), &modulev1.InspectRequest{Release: r.Ref})
		return err == nil
	})
	return m
}
