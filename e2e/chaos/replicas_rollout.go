package chaos

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// roll takes every release to a new revision with one plan, through a storm if
// there is one, and holds the outcome to the same checks as any other round's.
func (r *replicated) roll(ctx context.Context, p *play, s *storm) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	file, err := r.stage(ctx, p, s)
	if err != nil {
		return err
	}
	var plan struct{ ID string }
	if err := r.CLI.JSON(ctx, &plan, "plan", "-f", file); err != nil {
		return fmt.Errorf("%w: %w", errFailed, err)
	}
	if s != nil {
		if err := s.aim(ctx, r); err != nil {
			return err
		}
	}
	apply := &command{cli: r.CLI, args: []string{"apply", plan.ID}}
	apply.start(ctx)
	for _, t := range p.turns {
		t.commands[0].ended = apply.ended
	}
	if s != nil {
		if err := s.strike(ctx, r, p); err != nil {
			return err
		}
	}
	p.mend()
	p.open(deliver)
	if err := p.awaitEnd(ctx); err != nil {
		return err
	}
	p.recovered()
	// The one CLI that began the rollout must have seen it to its end.
	if apply.err != nil {
		return fmt.Errorf("%w: %w\n%s", errFailed, apply.err, apply.output.Stdout)
	}
	if err := p.account(ctx); err != nil {
		return err
	}
	if err := p.check(ctx); err != nil || s == nil {
		return err
	}
	return s.repair(ctx, r)
}

// stage gives each release a turn and a new chart, and returns their fleet file.
func (r *replicated) stage(ctx context.Context, p *play, s *storm) (string, error) {
	text := "rollout:\n  waves: [{name: canary, selector: canary=true}]\nreleases:\n"
	for i, release := range r.releases {
		if _, err := r.holder(ctx, release.ref.GetCluster()); err != nil {
			return "", err
		}
		release.next = min(release.next, upgrade)
		c, err := release.command()
		if err != nil {
			return "", err
		}
		var at stop
		if s != nil && outposts()[i].canary {
			at.step = step{inCluster, []string{preHook, postHook}[p.random.IntN(2)] + " runs", 1}
		}
		t := &turn{release: release, checkpoint: newCheckpoint(at), verb: release.next, commands: []*command{c}}
		p.checkpoints.set(release.ref.GetNamespace(), t.checkpoint)
		p.turns = append(p.turns, t)
		text += fmt.Sprintf("  - {name: %s, namespace: %s, clusters: [%s], chart: %q, wait: false}\n",
			release.ref.GetName(), release.ref.GetNamespace(), release.ref.GetCluster(), filepath.Join(release.dir, c.stamp))
	}
	file := filepath.Join(r.dir, "fleet.yaml")
	return file, os.WriteFile(file, []byte(text), 0o600)
}
