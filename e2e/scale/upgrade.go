package scale

import (
	"context"
	"fmt"
	"os"

	"sigs.k8s.io/yaml"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// upgrade gives one release a new image everywhere: first with values that many
// clusters share, and then with values that no two do, so that each needs a render.
func (r *run) upgrade(ctx context.Context) error {
	var layers []map[string]any
	for s := range site(min(variants, r.Agents)) {
		layers = append(layers, map[string]any{"selector": fmt.Sprintf("region=%s,large=%t", s.region(), s.large()), "inline": s.values()})
	}
	if err := r.rollOut(ctx, "shared values", layers); err != nil {
		return err
	}
	for s := range site(r.Agents) {
		layers = append(layers, map[string]any{"clusters": []string{s.name()}, "inline": map[string]any{"podAnnotations": map[string]string{"site": s.name()}}})
	}
	return r.rollOut(ctx, "each cluster's own values", layers)
}

func (r *run) rollOut(ctx context.Context, how string, layers []map[string]any) error {
	r.upgrades++
	ref, tag := site(0).release(0), fmt.Sprint("upgrade-", r.upgrades)
	text, err := yaml.Marshal(map[string]any{"releases": []any{map[string]any{
		"name": ref.GetName(), "namespace": ref.GetNamespace(), "chart": r.chart, "selector": "env=prod",
		"values": append([]map[string]any{{"inline": map[string]any{"image": map[string]string{"tag": tag}}}}, layers...),
	}}})
	if err != nil {
		return err
	}
	args := []string{"plan", "-f", r.path("fleet.yaml")}
	if err := os.WriteFile(args[2], text, 0o600); err != nil {
		return err
	}
	if r.Parallel > 0 {
		args = append(args, "--parallel", fmt.Sprint(r.Parallel))
	}

	var plan struct {
		ID      string
		Summary struct{ Changed int }
	}
	planned, err := r.measure(ctx, "plan, "+how, func(ctx context.Context) error { return r.fleet.CLI.JSON(ctx, &plan, args...) })
	if err != nil {
		return err
	}
	if plan.Summary.Changed != r.Agents {
		return fmt.Errorf("plan %s changes %d clusters of %d", plan.ID, plan.Summary.Changed, r.Agents)
	}
	applied, err := r.measure(ctx, "apply, "+how, func(ctx context.Context) error {
		_, err := r.fleet.CLI.Run(ctx, "apply", plan.ID)
		return err
	})
	if err != nil {
		return err
	}
	r.judge("plan one release everywhere, "+how, planned.took.Seconds(), 20, "s")
	r.judge("apply it", applied.took.Seconds(), 30, "s")
	r.noteCost("each cluster of a plan, "+how, planned.usage, float64(r.Agents))
	r.noteCost("each cluster of a rollout, "+how, applied.usage, float64(r.Agents))
	return r.verify(ctx, ":"+tag, r.Agents)
}

// verify asks the clusters and the server whether all work so far was done, and
// done once. So many releases must have an object with the text.
func (r *run) verify(ctx context.Context, text string, holding int) error {
	state, err := r.simulated(ctx, text)
	if err != nil {
		return err
	}
	want := r.total() + r.upgrades*r.Agents
	if state.Holding != holding || state.Commands != want {
		return fmt.Errorf("the clusters have %q in %d releases after %d commands, and should in %d after %d", text, state.Holding, state.Commands, holding, want)
	}
	releases, revisions := 0, 0
	for latest, err := range r.client.ListReleases(ctx, &flotillav1.ListReleasesRequest{Statuses: []flotillav1.Status{flotillav1.Status_STATUS_DEPLOYED}}) {
		if err != nil {
			return err
		}
		releases, revisions = releases+1, revisions+int(latest.GetNumber())
	}
	if releases != r.total() || revisions != want {
		return fmt.Errorf("the server has %d deployed releases with %d revisions, and should have %d with %d", releases, revisions, r.total(), want)
	}
	return nil
}
