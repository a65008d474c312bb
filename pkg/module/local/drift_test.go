package local_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
)

// sweeps follows the drift marks of a release's namespace, with a module of its own.
type sweeps struct {
	release *mt.Release
	module  *local.Module
	next    http.RoundTripper
	// begun counts the sweeps, and reads their requests for ConfigMaps.
	begun, reads atomic.Int64
	marks        sync.Map
}

func (s *sweeps) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "flotilla-system/secrets") {
		s.begun.Add(1)
	} else if strings.Contains(request.URL.Path, "/configmaps") {
		s.reads.Add(1)
	}
	return s.next.RoundTrip(request)
}

func sweep(r *mt.Release) *sweeps {
	s, config := &sweeps{release: r}, rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { s.next = next; return s })
	var err error
	s.module, err = local.New(config, local.Options{DriftInterval: 50 * time.Millisecond})
	r.Check(err)
	ctx, stop := context.WithCancel(r.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		_ = s.module.WatchMarks(ctx, &modulev1.MarksRequest{Namespace: r.Namespace, Drift: true}, func(marks *modulev1.Marks) {
			for _, mark := range marks.GetMarks() {
				s.marks.Store(mark.GetName(), mark)
			}
		})
	})
	r.Cleanup(func() { stop(); watching.Wait() })
	return s
}

// mark returns a release's mark after a whole sweep from now.
func (s *sweeps) mark(name string) *modulev1.Mark {
	from := s.begun.Load()
	s.release.Eventually("a sweep has ended", func() bool { return s.begun.Load() >= from+2 })
	value, _ := s.marks.Load(name)
	mark, _ := value.(*modulev1.Mark)
	return mark
}

func TestSweepsMarkWhatMayHaveDrifted(t *testing.T) {
	r := newRelease(t)
	web, config := r.Object(mt.Deployment("web", "web", "paused: true", "")), r.Object(mt.ConfigMap("config", "1"))
	r.OK(r.Upgrade(web, config))
	for i := range 5 {
		other := r.Neighbour(fmt.Sprint("other-", i))
		other.OK(other.Upgrade(other.Object(mt.ConfigMap(other.Ref.GetName(), "1"))))
	}
	s := sweep(r)
	r.Edit(web, "{status: {replicas: 1}}", "status")
	r.Edit(config, "{data: {theirs: x}}")
	mark := s.mark("app")
	r.Want("the revision and digest", fmt.Sprint(mark.GetRevision(), mark.GetDrift()), "1")
	r.Want("six releases share one list", s.reads.Load() <= s.begun.Load(), "true")

	seen := map[string]bool{"": true}
	changes := func(what string) string {
		r.Helper()
		digest := s.mark("app").GetDrift()
		r.Want(what+" gives an old digest", seen[digest], "false")
		seen[digest] = true
		return digest
	}
	r.Edit(web, "{spec: {paused: false}}")
	digest := changes("an edit")
	r.Edit(web, "{status: {replicas: 2}}", "status")
	r.Want("the digest after a change of status", s.mark("app").GetDrift(), digest)
	r.Remove(config)
	changes("a deletion")
	r.Want("a neighbour's digest", s.mark("other-1").GetDrift(), "")
	r.OK(r.Upgrade(web, config))
	r.Want("the digest after an upgrade", s.mark("app").GetDrift(), "")
	r.Send(r.Cluster.Delete, r.Upgrade()).OK()
	r.Want("the revision after an uninstall", s.mark("app").GetRevision(), "0")

	r.PutAs("helm", config)
	byHelm := r.Upgrade(config)
	byHelm.Revision.OperationId, byHelm.Compare = "", &modulev1.Compare{Drift: true}
	_, err := s.module.DryRun(r.Context(), byHelm)
	r.Check(err)
	changes("a release that no journal lists")
	r.Edit(config, "{data: {value: edited}}")
	changes("an edit to it")
}
