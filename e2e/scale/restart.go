package scale

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	poll = 200 * time.Millisecond
	// A server has settled once it calls its store less than quietCalls times in quietTime.
	quietTime  = time.Second
	quietCalls = 200
)

// restart times how long the agents take to come back, from the signal that ends the server.
func (r *run) restart(ctx context.Context) error {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		back, err := r.measure(ctx, "server "+signal.String()+", until the agents are back", func(ctx context.Context) error {
			if err := r.end(ctx, signal); err != nil {
				return err
			}
			return r.resume(ctx)
		})
		if err != nil {
			return err
		}
		settled, err := r.measure(ctx, "  and until it has looked at every release", r.settle)
		if err != nil {
			return err
		}
		r.judge("all agents back after the server is "+signal.String(), back.took.Seconds(), 30, "s")
		if signal == syscall.SIGKILL {
			r.noteCost("each cluster that comes back", back.add(1, settled.usage), float64(r.Agents))
		}
	}
	return r.verify(ctx, fmt.Sprint(":upgrade-", r.upgrades), r.Agents)
}

// end stops the server, which must end well unless it is killed.
func (r *run) end(ctx context.Context, signal os.Signal) error {
	server := r.fleet.Server
	r.memory.note()
	if err := server.Signal(signal); err != nil {
		return err
	}
	if err := server.Wait(ctx); err != nil && signal != syscall.SIGKILL {
		return fmt.Errorf("stopping the server: %w\n%s", err, server.LogTail())
	}
	return nil
}

func (r *run) resume(ctx context.Context) error {
	if err := r.fleet.Server.Start(ctx); err != nil {
		return err
	}
	r.memory.follow(r.fleet.Server.PID())
	return r.awaitAgents(ctx)
}

// migrate moves the fleet from the first store to the second, which is quicker than seeding again.
func (r *run) migrate(ctx context.Context) error {
	if err := r.end(ctx, syscall.SIGTERM); err != nil {
		return err
	}
	server, began := r.fleet.Server, time.Now()
	args := slices.Concat([]string{"migrate", "--data-dir", server.DataDir}, r.storeArgs(r.Stores[0], "--"), r.storeArgs(r.store, "--to-"))
	if _, err := (fleet.Program{Path: server.Command.Path}).Run(ctx, args...); err != nil {
		return err
	}
	fmt.Fprintf(r.Progress, "%s: migrated in %.1f s\n", r.store, time.Since(began).Seconds())
	old := slices.Index(server.Command.Args, "--nats-listen") + 2
	server.Command.Args = append(server.Command.Args[:old], r.serverArgs()...)
	r.memory.forget()
	if err := r.resume(ctx); err != nil {
		return err
	}
	return r.settle(ctx)
}

// awaitAgents waits until both sides say that every session is up.
func (r *run) awaitAgents(ctx context.Context) error {
	return r.simulator.Await(ctx, func(ctx context.Context) error {
		time.Sleep(poll)
		if state, err := r.simulated(ctx, ""); err != nil || state.Attended != r.Agents {
			return fmt.Errorf("%d agents of %d are attended to (%v)", state.Attended, r.Agents, err) //nolint:errorlint // It may be nil.
		}
		online := map[flotillav1.Transport]int{}
		for cluster, err := range r.client.ListClusters(ctx, &flotillav1.ListClustersRequest{}) {
			if err != nil {
				return err
			}
			if cluster.GetState() == flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
				online[cluster.GetTransport()]++
			}
		}
		if nats := r.Agents / 2; online[flotillav1.Transport_TRANSPORT_NATS] != nats || online[flotillav1.Transport_TRANSPORT_GRPC] != r.Agents-nats {
			return fmt.Errorf("of %d clusters, these are online: %v", r.Agents, online)
		}
		return nil
	})
}

func (r *run) settle(ctx context.Context) error {
	for last := -float64(quietCalls); ; time.Sleep(quietTime) {
		now, err := r.scrape(ctx)
		if err != nil || now.storeCalls()-last < quietCalls {
			return err
		}
		last = now.storeCalls()
	}
}

// rest watches the fleet while nobody asks for anything.
func (r *run) rest(ctx context.Context) error {
	p, err := r.measure(ctx, "at rest", func(ctx context.Context) error {
		select {
		case <-time.After(r.Idle):
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	now, err := r.gauge(ctx)
	r.noteCost("each idle cluster, in a minute", p.usage, float64(r.Agents)*p.took.Minutes())
	r.noteSize("resident memory at rest", now.resident, 1<<20, "MiB")
	r.noteSize("store", now.stored, 1<<20, "MiB")
	return err
}

// fleetState is the simulator's account.
type fleetState struct{ Attended, Commands, Holding int }

func (r *run) simulated(ctx context.Context, text string) (state fleetState, err error) {
	body, err := get(ctx, r.simulatorAddr, "/?text="+url.QueryEscape(text))
	if err != nil {
		return state, err
	}
	err = json.Unmarshal(body, &state)
	return state, err
}
