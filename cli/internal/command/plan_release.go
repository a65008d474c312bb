package command

import (
	"context"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// releaseRequest returns the request for a plan of one release, and its content.
func (a *app) releaseRequest(ctx context.Context, f *planFlags, name, chartRef string) (*flotillav1.CreatePlanRequest, [][]byte, error) {
	if f.enableDNS {
		return nil, nil, errEnableDNS
	}
	t, err := a.releaseTargets(ctx)
	if err != nil {
		return nil, nil, err
	}
	d, err := a.draft(ctx, &f.chartFlags, chartRef)
	if err != nil {
		return nil, nil, err
	}
	strategy := f.strategy(&flotillav1.Strategy{})
	upgrade := f.change(&flotillav1.ReleaseRef{Namespace: a.namespace, Name: name}, d.input).GetUpgrade()
	upgrade.Submit = nil
	if len(strategy.GetWaves()) > 0 && !f.all.Changed("wait") {
		upgrade.Run.Wait = true
	}
	spec := &flotillav1.ReleaseSpec{Upgrade: upgrade, Targets: &flotillav1.Targets{Clusters: t.clusters}, Retries: f.retries, Test: f.test}
	if f.postRender.Enabled() {
		err = a.postRenderEach(ctx, t.client, d, spec)
	}
	return &flotillav1.CreatePlanRequest{Releases: []*flotillav1.ReleaseSpec{spec}, Strategy: strategy}, d.content, err
}

// postRenderEach gives the spec the post-renderer's output for each cluster
// that can be rendered for just now. The server leaves the others unplanned.
func (a *app) postRenderEach(ctx context.Context, c *client.Client, d *draft, spec *flotillav1.ReleaseSpec) error {
	if _, err := c.Upload(ctx, d.content[0]); err != nil {
		return err
	}
	var (
		// mu also keeps the user's program from running beside itself.
		mu      sync.Mutex
		skipped error
		// outputs has a digest for each input's: clusters that render alike share a run.
		outputs = map[string]string{}
	)
	spec.PostRendered = map[string]*flotillav1.PostRendered{}
	_, err := gather(ctx, spec.GetTargets().GetClusters(), func(ctx context.Context, cluster string) ([]struct{}, error) {
		upgrade := proto.CloneOf(spec.GetUpgrade())
		upgrade.Release.Cluster = cluster
		rendered, err := c.Preview(ctx, &flotillav1.PreviewReleaseRequest{
			Change: &flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: upgrade}}, Mode: flotillav1.PreviewMode_PREVIEW_MODE_FILES,
		})
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			if err = fmt.Errorf("rendering for cluster %s: %w", cluster, err); problem.Is(err, problem.ClusterOffline) || problem.Is(err, problem.Suspended) {
				skipped, err = err, nil
			}
			return nil, err
		}
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(rendered.GetFiles())
		input := digest.Of(encoded)
		if err == nil && outputs[input] == "" {
			outputs[input], err = a.postRenderedDigest(ctx, d, rendered.GetFiles())
		}
		spec.PostRendered[cluster] = &flotillav1.PostRendered{Digest: outputs[input], Revision: rendered.GetRevision().GetNumber()}
		return nil, err
	})
	if err == nil && len(spec.GetPostRendered()) == 0 {
		// The server would take the plan for one without a post-renderer.
		return skipped
	}
	return err
}

// postRenderedDigest adds the post-renderer's output to the draft's content.
func (a *app) postRenderedDigest(ctx context.Context, d *draft, files *flotillav1.RenderedFiles) (string, error) {
	files, err := a.postRendered(ctx, d, files)
	if err != nil {
		return "", err
	}
	own := d.forCluster()
	err = own.useFiles(files, 0)
	d.content = own.content
	return own.input.GetPostRendered().GetDigest(), err
}
