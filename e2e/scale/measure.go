package scale

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/meter"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// usage is what has been used up: seconds of CPU, calls of the store, and bytes
// on the agents' connections.
type usage struct{ server, database, agents, reads, writes, carried float64 }

// add returns u and a multiple of v.
func (u usage) add(times float64, v usage) usage {
	return usage{
		u.server + times*v.server, u.database + times*v.database, u.agents + times*v.agents,
		u.reads + times*v.reads, u.writes + times*v.writes, u.carried + times*v.carried,
	}
}

// phase is a piece of work, and what it took.
type phase struct {
	store, name string
	took        time.Duration
	usage
	// peak is the watermark at its end.
	peak    float64
	metrics metrics
}

func (r *run) used(ctx context.Context) (usage, metrics, error) {
	m, err := r.scrape(ctx)
	u := usage{server: meter.FamilyCPU(r.fleet.Server.PID()).Seconds(), reads: m.storeReads(), writes: m.storeWrites()}
	if r.store == Postgres {
		u.database = meter.FamilyCPU(r.postgres.PID()).Seconds()
	}
	if r.simulator != nil {
		pid := r.simulator.PID()
		u.agents, u.carried = meter.FamilyCPU(pid).Seconds(), meter.Carried(pid)
	}
	return u, m, err
}

// measure does some work, which may start the server again. Only the new server's usage counts then.
func (r *run) measure(ctx context.Context, name string, work func(context.Context) error) (phase, error) {
	p, server := phase{store: r.store, name: name}, r.fleet.Server.Process
	before, earlier, err := r.used(ctx)
	if err != nil {
		return p, err
	}
	defer r.memory.sample()()
	began := time.Now()
	if err := work(ctx); err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	p.took = time.Since(began)
	after, later, err := r.used(ctx)
	if r.fleet.Server.Process != server {
		before.server, before.reads, before.writes, earlier = 0, 0, 0, nil
	}
	p.usage, p.metrics, p.peak = after.add(-1, before), later.since(earlier), r.memory.note()
	r.phases = append(r.phases, p)
	fmt.Fprintln(r.Progress, strings.Join(p.row(), "  "))
	return p, err
}

// size is in bytes.
type size struct{ resident, stored float64 }

// gauge leaves out the stores' write-ahead logs, which don't grow with the fleet.
func (r *run) gauge(ctx context.Context) (size, error) {
	server := r.fleet.Server.PID()
	s := size{resident: (meter.Memory(server).Now + ofWorkers(server)) * (1 << 20)}
	if r.store == SQLite {
		files, _ := filepath.Glob(filepath.Join(r.fleet.Server.DataDir, "*.db"))
		if len(files) != 1 {
			return s, fmt.Errorf("the databases in the server's folder are %q", files)
		}
		info, err := os.Stat(files[0])
		if err == nil {
			s.stored = float64(info.Size())
		}
		return s, err
	}
	psql, err := testbed.PostgresTool(ctx, "psql")
	if err != nil {
		return s, err
	}
	out, err := fleet.Program{Path: psql}.Run(ctx, "-XAtc", "SELECT pg_database_size(current_database())", r.database)
	if err == nil {
		s.stored, err = strconv.ParseFloat(strings.TrimSpace(out.Stdout), 64)
	}
	return s, err
}
