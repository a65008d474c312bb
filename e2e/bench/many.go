package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	teams         = 10
	parallelHelms = 4
)

func teamNamespaces() (names []string) {
	for i := range teams {
		names = append(names, fmt.Sprint("team-", i))
	}
	return names
}

// smallReleases are dealt out to the teams' namespaces. Each has a value of its own.
func smallReleases(count int) []release {
	releases, namespaces := make([]release, count), teamNamespaces()
	for i := range releases {
		releases[i] = release{namespaces[i%teams], fmt.Sprint("app-", i)}
	}
	return releases
}

// many installs small releases. Each tool has a new control plane, as one that
// already holds the other's releases would be slower.
func (b *bench) many(ctx context.Context) error {
	releases := smallReleases(b.Releases)
	var ours, theirs series
	var planning time.Duration
	err := b.onNewPlane(ctx, func(p *plane) error {
		b.tell("%d releases with Flotilla", len(releases))
		f, err := b.startFlotilla(ctx, 0, p)
		if err != nil {
			return err
		}
		defer f.stop()
		ours = make(series, 1)
		ours[0], planning, err = b.planAndApply(ctx, f, p, releases)
		return err
	})
	if err == nil && b.HelmRuns > 0 {
		err = b.onNewPlane(ctx, func(p *plane) (err error) {
			b.tell("%d releases with Helm", len(releases))
			theirs = make(series, 1)
			theirs[0], err = installWithHelm(ctx, p, releases)
			return err
		})
	}
	if err != nil {
		return err
	}
	work := fmt.Sprintf("%d releases of 3 objects", len(releases))
	b.printLines(work+" on one real cluster", []line{
		{"install", "Helm, 4 at once", theirs, nil},
		{"install", fmt.Sprintf("Flotilla: plan %.1f s, apply %.1f s", planning.Seconds(), (ours[0].took - planning).Seconds()), ours, theirs},
	})
	b.atMost(work, ours.seconds(), 60*float64(len(releases))/1000, " s")
	b.atLeast(work, theirs.seconds()/ours.seconds(), 5, "× four Helms")
	return nil
}

func (b *bench) onNewPlane(ctx context.Context, work func(*plane) error) error {
	p, err := b.startPlane(ctx, teamNamespaces()...)
	if err != nil {
		return err
	}
	defer p.Stop()
	return work(p)
}

// planAndApply installs from a fleet file, and also returns the plan's share of the time.
func (b *bench) planAndApply(ctx context.Context, f *flotilla, p *plane, releases []release) (s sample, planning time.Duration, err error) {
	chart, err := filepath.Abs(smallChart)
	if err != nil {
		return s, 0, err
	}
	var text strings.Builder
	text.WriteString("releases:\n")
	for _, r := range releases {
		// Helm doesn't wait either, and no controller would make anything ready.
		fmt.Fprintf(&text, "  - {name: %s, namespace: %s, chart: %q, clusters: [%s], wait: false, values: [inline: {greeting: %[1]s}]}\n",
			r.name, r.namespace, chart, clusterName(0))
	}
	file := filepath.Join(p.dir, "fleet.yaml")
	if err := os.WriteFile(file, []byte(text.String()), 0o600); err != nil {
		return s, 0, err
	}
	cli := f.tool
	cli.Program = f.fleet.CLI
	s, err = cli.time(ctx, trial{
		verify: func() error { return p.allDeployed(ctx, releases) },
		work: func(run runner) error {
			start := time.Now()
			out, err := run("plan", "-f", file, "-o", "json")
			if err != nil {
				return err
			}
			var plan struct{ ID string }
			if err := json.Unmarshal([]byte(out), &plan); err != nil {
				return err
			}
			planning = time.Since(start)
			_, err = run("apply", plan.ID)
			return err
		},
	}, p)
	return s, planning, err
}

func installWithHelm(ctx context.Context, p *plane, releases []release) (sample, error) {
	t, err := helm(p.dir, p.Kubeconfig)
	if err == nil {
		err = t.warmUp(ctx)
	}
	if err != nil {
		return sample{}, err
	}
	return t.time(ctx, trial{
		verify: func() error { return p.allDeployed(ctx, releases) },
		work: func(run runner) error {
			var all errgroup.Group
			all.SetLimit(parallelHelms)
			for _, r := range releases {
				all.Go(func() error {
					_, err := run("install", r.name, smallChart, "-n", r.namespace, "--set", "greeting="+r.name)
					return err
				})
			}
			return all.Wait()
		},
	}, p)
}

// allDeployed is deployed for the first revision of many releases.
func (p *plane) allDeployed(ctx context.Context, releases []release) error {
	mapper, err := p.mapper()
	if err != nil {
		return err
	}
	objects := map[release][]object{}
	for _, r := range releases {
		if objects[r], err = p.recorded(ctx, mapper, r, 1); err != nil {
			return err
		}
	}
	_, err = p.versions(ctx, objects)
	return err
}
