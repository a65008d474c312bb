package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The promises that a round can find broken.
var (
	errStuck    = errors.New("stuck")
	errFailed   = errors.New("a command failed")
	errLost     = errors.New("history is wrong")
	errDiffers  = errors.New("the cluster differs from the last revision")
	errOrphan   = errors.New("orphan")
	errHookRuns = errors.New("a hook did not run once")
)

// check compares the server and the cluster with what users were told.
func (p *play) check(ctx context.Context) error {
	if err := p.countAudited(); err != nil {
		return err
	}
	var faults []error
	for _, r := range p.releases {
		if err := errors.Join(p.checkHooks(r), p.checkHistory(ctx, r), p.checkCluster(ctx, r)); err != nil {
			faults = append(faults, fmt.Errorf("in %s: %w", r.ref.GetNamespace(), err))
		}
	}
	return errors.Join(faults...)
}

func (p *play) checkHooks(r *release) error {
	namespace := r.ref.GetNamespace()
	for hook, want := range r.hookRuns {
		switch got := p.runsOf(namespace, hook); {
		case got == want+1 && p.copied[namespace] == hook:
			r.hookRuns[hook]++
			p.result.HookCopies++
			delete(p.copied, namespace)
		case got != want:
			return fmt.Errorf("%w: %s was asked for %d times and created %d times", errHookRuns, hook, want, got)
		}
	}
	return nil
}

func statusOf(r *release, index int) string {
	if index == len(r.revisions)-1 {
		return "deployed"
	}
	return "superseded"
}

func (p *play) checkHistory(ctx context.Context, r *release) error {
	history, err := p.observer.Releases().GetReleaseHistory(ctx, &flotillav1.GetReleaseHistoryRequest{Release: r.ref})
	if err != nil && !problem.Is(err, problem.ReleaseNotFound) {
		return err
	}
	var got, want []string
	for i, stamp := range r.revisions {
		want = append(want, fmt.Sprint(i+1, " ", stamp, " STATUS_", strings.ToUpper(statusOf(r, i))))
	}
	for _, revision := range history.GetRevisions() {
		stamp := revision.GetChart().GetVersion()
		got = append(got, fmt.Sprint(revision.GetNumber(), " ", stamp, " ", revision.GetStatus()))
		stored, err := p.observer.Releases().GetReleaseContent(ctx, &flotillav1.GetReleaseContentRequest{Release: r.ref, Revision: revision.GetNumber()})
		if err != nil {
			return fmt.Errorf("%w: revision %d: %w", errLost, revision.GetNumber(), err)
		}
		if !strings.Contains(stored.GetContent().GetManifest(), "name: only-"+stamp+"\n") {
			return fmt.Errorf("%w: revision %d has another's manifest", errLost, revision.GetNumber())
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("%w: it is %q, want %q", errLost, got, want)
	}
	return nil
}

// checkCluster lists every kind that the chart has, but for hooks, which no
// release owns. An object stands for its stamp, and Helm's record for its status.
func (p *play) checkCluster(ctx context.Context, r *release) error {
	want := map[string]string{}
	for i, stamp := range r.revisions {
		want[fmt.Sprintf("secrets/sh.helm.release.v1.%s.v%d", r.ref.GetName(), i+1)] = statusOf(r, i)
		if i == len(r.revisions)-1 {
			want["configmaps/settings"], want["configmaps/only-"+stamp], want["deployments/web"] = stamp, stamp, stamp
		}
	}
	got := map[string]string{}
	for _, resource := range []schema.GroupVersionResource{
		{Version: "v1", Resource: "configmaps"}, {Version: "v1", Resource: "secrets"}, {Group: "apps", Version: "v1", Resource: "deployments"},
	} {
		list, err := p.metadata.Resource(resource).Namespace(r.ref.GetNamespace()).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, object := range list.Items {
			got[resource.Resource+"/"+object.Name] = object.Labels["stamp"] + object.Labels["status"]
		}
	}
	for name := range got {
		if _, wanted := want[name]; !wanted {
			return fmt.Errorf("%w: %s, beside revisions %v", errOrphan, name, r.revisions)
		}
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("%w: it has %v, want %v", errDiffers, got, want)
	}
	return nil
}
