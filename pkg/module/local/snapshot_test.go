package local_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func diffsOf(r *mt.Release, cmd *modulev1.Command, snapshot string) (actions []string) {
	r.Helper()
	cmd.Compare = &modulev1.Compare{Snapshot: snapshot}
	result, err := r.Cluster.DryRun(r.Context(), cmd)
	r.Check(err)
	r.Check(problem.FromProto(result.GetProblem()))
	for _, diff := range result.GetDiffs() {
		actions = append(actions, diff.GetAction().String())
	}
	return actions
}

func TestASnapshotGivesEachReleaseItsOwnAnswer(t *testing.T) {
	first := newRelease(t)
	requests := recorded(first)
	var releases []*mt.Release
	for i := range 12 {
		r := first.Neighbour(fmt.Sprint("app-", i))
		if releases = append(releases, r); i%2 == 0 {
			r.OK(r.Record(r.Upgrade(r.Object(mt.ConfigMap(r.Ref.GetName(), "1"))), 0))
		}
	}
	requests()
	for i, r := range releases {
		inspection, err := r.Cluster.Inspect(r.Context(), &modulev1.InspectRequest{Release: r.Ref, Capabilities: true, Snapshot: "plan"})
		r.Check(err)
		got := fmt.Sprint(len(inspection.GetHelmRecords()), inspection.GetRevision(), inspection.GetCapabilities().GetMajor() == "1",
			diffsOf(r, r.Upgrade(r.Object(mt.ConfigMap(r.Ref.GetName(), "2"))), "plan"))
		r.Want(r.Ref.GetName(), got, []string{"1 1 true [ACTION_UPDATED]", "0 0 true [ACTION_CREATED]"}[i%2])
	}
	if made := requests(); !slices.Contains(made, "GET configmaps") {
		t.Errorf("no list was shared: %q", made)
	}

	// A command reads for itself.
	late := releases[11]
	late.Put(late.Unclaimed(mt.ConfigMap("app-11", "another's")))
	late.Fails(late.Upgrade(late.Object(mt.ConfigMap("app-11", "2"))), problem.Ownership, "app-11")
}

func TestAnEditWhileComparingIsInTheDiffs(t *testing.T) {
	r := newRelease(t)
	config := r.Object(mt.ConfigMap("config", "1"))
	r.OK(r.Upgrade(config))
	edit := sync.OnceFunc(func() { r.Edit(config, "{data: {value: by-hand}}") })
	r.Cluster = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if strings.HasSuffix(request.URL.Path, "/configmaps/config") {
			defer edit()
		}
		return next()
	})
	r.Want("the diffs", diffsOf(r, r.Upgrade(config), ""), "[ACTION_UPDATED]")
}

func TestAnObjectTakenWhileComparingIsRefused(t *testing.T) {
	r := newRelease(t)
	config := r.Object(mt.ConfigMap("config", "1"))
	r.OK(r.Upgrade(config))
	take := sync.OnceFunc(func() { r.Edit(config, "{metadata: {annotations: {meta.helm.sh/release-name: other}}}") })
	r.Cluster = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if strings.HasSuffix(request.URL.Path, "/configmaps/config") {
			defer take()
		}
		return next()
	})
	cmd := r.Upgrade(config)
	cmd.Compare = &modulev1.Compare{}
	result, err := r.Cluster.DryRun(r.Context(), cmd)
	r.Check(err)
	r.Mentions(result.GetProblem().GetMessage(), "belongs to release other")
}
