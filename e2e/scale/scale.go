// Package scale measures one built server that holds a large fleet.
//
// The agents are simulated: their sessions are the real code on real connections,
// in a process of their own, and their clusters are in memory. The server runs with
// its defaults. CPU time and memory are read from /proc, so it needs Linux.
package scale

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// The stores that can be measured.
const (
	SQLite   = "sqlite"
	Postgres = "postgres"
)

// Options describe a run.
type Options struct {
	// Dir holds all state and logs. The caller removes it.
	Dir string
	// Stores are measured in turn. The first is seeded, and migrated to the second.
	Stores           []string
	Agents, Releases int
	// Parallel is the rollouts' --parallel, or 0 for the default.
	Parallel int
	// Reads is how often each kind of read is timed.
	Reads int
	// Idle is how long the fleet is watched at rest.
	Idle       time.Duration
	ServerArgs []string

	Report, Progress io.Writer
}

type run struct {
	Options
	client    *client.Client
	fleet     *fleet.Fleet
	simulator *testbed.Process
	// simulatorAddr serves the simulator's state.
	simulatorAddr string
	// postgres is nil unless it is among the stores.
	postgres *testbed.Postgres
	database string
	chart    string

	store string
	// upgrades counts those that the whole fleet has had.
	upgrades int
	memory   watermark
	phases   []phase
	// These are the rows of the report's other tables.
	costs, sizes, verdicts [][]string
}

// Run prints each target beside its result. It fails if work was not done, and not
// if a target was missed.
func Run(ctx context.Context, options Options) error {
	if err := options.check(); err != nil {
		return err
	}
	r := &run{Options: options, simulatorAddr: testbed.FreeAddr()}
	defer r.stop()
	defer r.print()
	for i, store := range r.Stores {
		r.store = store
		prepare := r.migrate
		if i == 0 {
			prepare = r.seed
		}
		for _, step := range []func(context.Context) error{prepare, r.read, r.upgrade, r.restart, r.rest} {
			if err := step(ctx); err != nil {
				return fmt.Errorf("on %s: %w", store, err)
			}
		}
		r.judge("peak memory of the server and its render workers", r.memory.note(), 1024, "MiB")
	}
	return nil
}

func (o Options) check() error {
	if min(o.Agents, o.Releases, o.Reads) < 1 || o.Parallel < 0 || o.Idle <= 0 {
		return errors.New("agents, releases, reads and the idle time must be positive, and parallel not negative")
	}
	for i, store := range o.Stores {
		if store != SQLite && store != Postgres || slices.Contains(o.Stores[:i], store) {
			return fmt.Errorf("store %q: name %s, %s or both", store, SQLite, Postgres)
		}
	}
	return nil
}

// storeArgs returns the flags that say where a store is, each name after a prefix.
func (r *run) storeArgs(store, prefix string) []string {
	if store == SQLite {
		return []string{prefix + "storage", store}
	}
	return []string{prefix + "storage", store, prefix + "postgres-url", r.database}
}

func (r *run) serverArgs() []string { return slices.Concat(r.ServerArgs, r.storeArgs(r.store, "--")) }

func (r *run) path(name string) string { return filepath.Join(r.Dir, name) }

func (r *run) stop() {
	r.simulator.Kill()
	if r.client != nil {
		_ = r.client.Close()
	}
	if r.fleet != nil {
		r.fleet.Stop()
	}
	if r.postgres != nil {
		r.postgres.Stop()
	}
}
