package bench

import (
	"context"
	"fmt"

	"github.com/flotilla-sh/flotilla/e2e/internal/meter"
)

// footprint is what one size of the generated chart costs.
type footprint struct {
	course
	installs, upgrades series
	// peaks has, by part, the peak resident memory of each round in MiB.
	peaks map[string][]float64
}

// size compares 2,000 objects with 200. Each round has new processes, so that
// their peaks are those of one install and one upgrade.
func (b *bench) size(ctx context.Context) error {
	p, err := b.startPlane(ctx, "bench")
	if err != nil {
		return err
	}
	defer p.Stop()
	at := func(services int) *footprint {
		return &footprint{course: course{plane: p, chart: generated(services), release: release{"bench", "bench"}}, peaks: map[string][]float64{}}
	}
	small, large := at(40), at(400)
	// A slow first round would flatter the ratio.
	if err := b.sizeRound(ctx, at(40)); err != nil {
		return err
	}
	for round := range b.Runs {
		b.tell("round %d of %d", round+1, b.Runs)
		for _, f := range []*footprint{small, large} {
			if err := b.sizeRound(ctx, f); err != nil {
				return err
			}
		}
	}
	b.printLines("Ten times the objects", []line{
		{"install 200", "Flotilla", small.installs, nil},
		{"install 2,000", "Flotilla", large.installs, nil},
		{"upgrade 200", "Flotilla", small.upgrades, nil},
		{"upgrade 2,000", "Flotilla", large.upgrades, nil},
	})
	const work, target = "2,000 objects against 200: ", 12
	b.atMost(work+"time to install", large.installs.seconds()/small.installs.seconds(), target, "×")
	b.atMost(work+"time to upgrade", large.upgrades.seconds()/small.upgrades.seconds(), target, "×")
	b.atMost(work+"requests to upgrade", large.upgrades.requests()/small.upgrades.requests(), 1.5, "×")
	rows := [][]string{{"PROCESS", "200 OBJECTS", "2,000 OBJECTS"}}
	for _, part := range []string{"server", "render workers", "agent"} {
		if few, many := median(small.peaks[part]), median(large.peaks[part]); few > 0 {
			rows = append(rows, []string{part, fmt.Sprintf("%.0f MiB", few), fmt.Sprintf("%.0f MiB", many)})
			b.atMost(work+"memory of the "+part, many/few, target, "×")
		}
	}
	b.printTable("Peak resident memory", rows)
	return nil
}

func (b *bench) sizeRound(ctx context.Context, at *footprint) error {
	f, err := b.startFlotilla(ctx, 0, at.plane)
	if err != nil {
		return err
	}
	defer f.stop()
	if err := at.install(ctx, f.tool, &at.installs); err != nil {
		return err
	}
	if err := at.upgrade(ctx, f.tool, &at.upgrades); err != nil {
		return err
	}
	for part, pids := range map[string][]int{"server": {f.fleet.Server.PID()}, "render workers": f.workerPIDs(), "agent": f.agentPIDs()} {
		at.peaks[part] = append(at.peaks[part], meter.Memory(pids...).Peak)
	}
	return at.uninstall(ctx, f.tool, new(series))
}
