package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/delay"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/meter"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// flotilla is a new server, with a new agent in each of some control planes. So
// it has nothing cached, and nothing stored.
type flotilla struct {
	// tool is the CLI, aimed at all the clusters.
	tool
	fleet  *fleet.Fleet
	agents []*fleet.Daemon
	links  []*delay.Proxy
}

func clusterName(i int) string { return fmt.Sprint("cluster-", i) }

// startFlotilla puts the server at the far end of a link, from both the CLI and
// the agents, unless the round trip is 0.
func (b *bench) startFlotilla(ctx context.Context, roundTrip time.Duration, planes ...*plane) (_ *flotilla, err error) {
	dir, err := b.folder("flotilla")
	if err != nil {
		return nil, err
	}
	args := slices.Clone(b.ServerArgs)
	// Journals that an earlier server left are then not this one's concern.
	namespace := []string{"--namespace", filepath.Base(dir)}
	if b.Via == fleet.Local {
		args = slices.Concat(args, namespace, []string{"--local-cluster", clusterName(0), "--kubeconfig", planes[0].Kubeconfig})
	}
	addr, natsAddr := testbed.FreeAddr(), testbed.FreeAddr()
	if roundTrip > 0 {
		args = append(args, "--advertise", addr, "--nats-advertise", natsAddr)
	}
	f := &flotilla{}
	if f.fleet, err = fleet.Start(ctx, fleet.Options{Dir: dir, ServerArgs: args, AgentArgs: slices.Concat(namespace, b.AgentArgs)}); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			f.stop()
		}
	}()
	// An agent's Lease is renewed by the clock, under another name.
	f.tool = tool{Program: f.fleet.CLI, daemons: f.pids, made: func(r testbed.Request) bool {
		return strings.HasPrefix(r.UserAgent, "flotilla/") || strings.HasPrefix(r.UserAgent, "flotilla-events/")
	}}
	if roundTrip > 0 {
		for _, route := range [][2]string{{natsAddr, f.fleet.Server.NATSAddr}, {addr, f.fleet.Server.Addr}} {
			if f.link, err = delay.Start(ctx, route[0], route[1], roundTrip); err != nil {
				return nil, err
			}
			f.links = append(f.links, f.link)
		}
	}
	for i, p := range planes {
		if err := f.join(ctx, clusterName(i), p, b.Via); err != nil {
			return nil, err
		}
		f.Program = f.With("--cluster", clusterName(i))
	}
	return f, f.warmUp(ctx)
}

func (f *flotilla) join(ctx context.Context, name string, p *plane, via fleet.Path) error {
	if via != fleet.Local {
		token, err := f.fleet.AddCluster(ctx, name)
		if err != nil {
			return err
		}
		agent := f.fleet.Agent(name, "--join", token, "--transport", string(via), "--kubeconfig", p.Kubeconfig)
		if err := agent.Launch(); err != nil {
			return err
		}
		f.agents = append(f.agents, agent)
	}
	return f.fleet.AwaitState(ctx, name, "online")
}

func (f *flotilla) stop() {
	for _, agent := range f.agents {
		agent.Kill()
	}
	f.fleet.Stop()
	for _, link := range f.links {
		link.Close()
	}
}

func (f *flotilla) pids() []int {
	return slices.Concat([]int{f.fleet.Server.PID()}, f.workerPIDs(), f.agentPIDs())
}

func (f *flotilla) workerPIDs() []int { return meter.Children(f.fleet.Server.PID()) }

func (f *flotilla) agentPIDs() (pids []int) {
	for _, agent := range f.agents {
		pids = append(pids, agent.PID())
	}
	return pids
}
