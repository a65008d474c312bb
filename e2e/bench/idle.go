package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/meter"
)

const (
	idleReleases = 100
	// idleAfter is how long after its work an agent is taken to be idle.
	idleAfter = 15 * time.Second
)

// idle watches the agent that has just installed the releases. It is not
// restarted, so whatever that work has left in its memory after a pause counts.
func (b *bench) idle(ctx context.Context) error {
	return b.onNewPlane(ctx, func(p *plane) error {
		f, err := b.startFlotilla(ctx, 0, p)
		if err != nil {
			return err
		}
		defer f.stop()
		if _, _, err := b.planAndApply(ctx, f, p, smallReleases(idleReleases)); err != nil {
			return err
		}
		mark, err := p.Mark()
		if err != nil {
			return err
		}
		b.tell("watching the agent for %s", b.Idle)
		agent := f.agents[0].PID()
		start, before := time.Now(), meter.CPU(agent)
		var highest float64
		var last meter.Resident
		for time.Since(start) < b.Idle {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return ctx.Err()
			}
			if last = meter.Memory(agent); last.Now == 0 {
				return errors.New("the agent has ended, or this is not Linux")
			}
			if time.Since(start) > idleAfter {
				highest = max(highest, last.Now)
			}
		}
		share := 100 * (meter.CPU(agent) - before).Seconds() / time.Since(start).Seconds()

		requests, err := p.Requests(mark, "flotilla")
		if err != nil {
			return err
		}
		sweeps := 0
		for _, r := range requests {
			if strings.HasPrefix(r.URI, "/apis/apps/v1/deployments?") {
				sweeps++
			}
		}
		if sweeps == 0 {
			return fmt.Errorf("the agent did not look for drift in %s, which it does every 60 to 75 s", b.Idle)
		}
		b.printTable(fmt.Sprintf("An idle agent with %d releases of 3 objects, for %s", idleReleases, b.Idle), [][]string{
			{"HIGHEST RSS", "LAST RSS", "OF WHICH NOT THE PROGRAM'S FILE", "CPU", "DRIFT SWEEPS", "REQUESTS"},
			{fmt.Sprintf("%.1f MiB", highest), fmt.Sprintf("%.1f MiB", last.Now), fmt.Sprintf("%.1f MiB", last.Own),
				fmt.Sprintf("%.2f%% of a core", share), fmt.Sprint(sweeps), fmt.Sprint(len(requests))},
		})
		b.atMost("an idle agent's memory", highest, 64, " MiB")
		b.atMost("an idle agent's CPU", share, 1, "% of a core")
		return nil
	})
}
