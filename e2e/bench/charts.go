package bench

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// contest is one chart's course, with each tool's samples.
type contest struct {
	course
	helm, flotilla struct{ install, upgrade, uninstall series }
	// again is Flotilla's install of a chart that server and agent have seen.
	again, floor series
}

func (b *bench) loopback(ctx context.Context) error {
	contests, err := b.compare(ctx, 0, b.HelmRuns)
	if err != nil {
		return err
	}
	b.printContests("On loopback", contests, true)
	b.judgeContests("", contests, 3, 6)
	for _, c := range contests {
		// A list for each kind, a dry run and an apply for each change, and a
		// fixed allowance for discovery, the journal, Helm's record and Events.
		const fixed = 25
		b.atMost(fmt.Sprintf("requests to upgrade %s: %d objects, %d kinds, %d changed", c.chart.name, len(c.installed), c.collections(), c.changed),
			c.flotilla.upgrade.requests(), float64(fixed+c.collections()+2*c.changed), "")
	}
	return nil
}

// delayed runs Helm once: its time there is nearly all round trips, which don't vary.
func (b *bench) delayed(ctx context.Context) error {
	contests, err := b.compare(ctx, b.RoundTrip, min(b.HelmRuns, 1))
	if err != nil {
		return err
	}
	b.printContests(fmt.Sprint("Over a link of ", b.RoundTrip), contests, false)
	b.judgeContests(fmt.Sprint(" over ", b.RoundTrip), contests, 8, 15)
	return nil
}

// compare has the tools take turns at every chart, on one control plane.
func (b *bench) compare(ctx context.Context, roundTrip time.Duration, helmRuns int) ([]*contest, error) {
	charts := b.Charts
	if !b.NoGenerated {
		charts = slices.Concat([]Chart{generated(40)}, charts)
	}
	var namespaces []string
	for i := range charts {
		namespaces = append(namespaces, fmt.Sprint("bench-", i))
	}
	p, err := b.startPlane(ctx, namespaces...)
	if err != nil {
		return nil, err
	}
	defer p.Stop()
	near, err := helm(p.dir, p.Kubeconfig)
	if err != nil {
		return nil, err
	}
	far := near
	if roundTrip > 0 {
		if far, err = p.distantHelm(ctx, roundTrip); err != nil {
			return nil, err
		}
		defer far.link.Close()
	}

	var contests []*contest
	for i, chart := range charts {
		c := &contest{course: course{plane: p, chart: chart, release: release{namespaces[i], "bench"}}}
		if c.crds, err = p.definitions(ctx, near, chart, c.release); err != nil {
			return nil, err
		}
		if err := p.place(ctx, c.crds); err != nil {
			return nil, err
		}
		contests = append(contests, c)
	}
	if err := b.warmPlane(ctx, p, contests); err != nil {
		return nil, err
	}
	if err := far.warmUp(ctx); err != nil {
		return nil, err
	}
	for round := range b.Runs {
		b.tell("round %d of %d", round+1, b.Runs)
		if err := b.flotillaRound(ctx, p, roundTrip, contests); err != nil {
			return nil, err
		}
		for _, c := range contests {
			if round < helmRuns {
				err = c.helmRound(ctx, far, near)
			}
			if err == nil && roundTrip == 0 {
				var s sample
				s, err = p.floor(ctx, c.release, c.installed)
				c.floor = append(c.floor, s)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return contests, nil
}

// warmPlane installs each chart once, untimed, with a Flotilla that is then
// thrown away. An API server is slow at the first object of each kind.
func (b *bench) warmPlane(ctx context.Context, p *plane, contests []*contest) error {
	f, err := b.startFlotilla(ctx, 0, p)
	if err != nil {
		return err
	}
	defer f.stop()
	for _, c := range contests {
		if err := c.install(ctx, f.tool, new(series)); err != nil {
			return err
		}
		if err := c.uninstall(ctx, f.tool, new(series)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) flotillaRound(ctx context.Context, p *plane, roundTrip time.Duration, contests []*contest) error {
	f, err := b.startFlotilla(ctx, roundTrip, p)
	if err != nil {
		return err
	}
	defer f.stop()
	for _, c := range contests {
		if err := inTurn(
			func() error { return c.install(ctx, f.tool, &c.flotilla.install) },
			func() error { return c.upgrade(ctx, f.tool, &c.flotilla.upgrade) },
			func() error { return c.uninstall(ctx, f.tool, &c.flotilla.uninstall) },
			func() error { return c.install(ctx, f.tool, &c.again) },
			func() error { return c.uninstall(ctx, f.tool, new(series)) },
		); err != nil {
			return err
		}
	}
	return nil
}

// helmRound uninstalls from nearby, as that isn't compared over the link.
func (c *contest) helmRound(ctx context.Context, far, near tool) error {
	return inTurn(
		func() error { return c.install(ctx, far, &c.helm.install) },
		func() error { return c.upgrade(ctx, far, &c.helm.upgrade) },
		func() error { return c.uninstall(ctx, near, &c.helm.uninstall) },
	)
}

func (b *bench) printContests(title string, contests []*contest, uninstalls bool) {
	for _, c := range contests {
		lines := []line{
			{"install", "Helm", c.helm.install, nil},
			{"install", "Flotilla, chart new to it", c.flotilla.install, c.helm.install},
			{"install", "Flotilla, chart seen before", c.again, c.helm.install},
			{"install", "the floor", c.floor, c.helm.install},
			{"upgrade", "Helm", c.helm.upgrade, nil},
			{"upgrade", "Flotilla", c.flotilla.upgrade, c.helm.upgrade},
		}
		if uninstalls {
			lines = append(lines, line{"uninstall", "Helm", c.helm.uninstall, nil}, line{"uninstall", "Flotilla", c.flotilla.uninstall, c.helm.uninstall})
		}
		b.printLines(fmt.Sprintf("%s: %s, %d objects; %s changes %d", title, c.chart.name, len(c.installed), c.chart.change, c.changed), lines)
	}
}

func (b *bench) judgeContests(where string, contests []*contest, install, upgrade float64) {
	mean := func(of func(*contest) line) float64 {
		var ratios []float64
		for _, c := range contests {
			ratios = append(ratios, of(c).speedUp())
		}
		return geometricMean(ratios)
	}
	where += fmt.Sprintf(", geometric mean of %d charts", len(contests))
	b.atLeast("install of a new chart"+where, mean(func(c *contest) line { return line{series: c.flotilla.install, rival: c.helm.install} }), install, "× Helm")
	b.atLeast("install of a chart seen before"+where, mean(func(c *contest) line { return line{series: c.again, rival: c.helm.install} }), install, "× Helm")
	b.atLeast("upgrade of one value"+where, mean(func(c *contest) line { return line{series: c.flotilla.upgrade, rival: c.helm.upgrade} }), upgrade, "× Helm")
}
