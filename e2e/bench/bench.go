// Package bench times whole commands of the built CLI beside the Helm binary, in
// one run and on real API servers. docs/performance.md gives the method.
//
// Server and agent run with their defaults, and etcd syncs its writes. No
// controller runs, and hooks are off for every tool. After each timed command
// the API server is asked whether the work was done.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// Options say what is measured, and how often.
type Options struct {
	// Scenarios are names from [Scenarios].
	Scenarios []string
	// Charts are timed after the generated one, unless that is left out.
	Charts      []Chart
	NoGenerated bool
	// Runs is how often Flotilla does each piece of work, and HelmRuns the most
	// times that another tool does. Where that takes long it is done once.
	Runs, HelmRuns int
	// Via is how the server reaches a cluster.
	Via fleet.Path
	// RoundTrip is that of the delayed link.
	RoundTrip time.Duration
	// Releases is how many small releases the scenario "many" installs.
	Releases int
	// Idle is how long the idle agent is watched.
	Idle time.Duration
	// Helmfile is that program's name or path.
	Helmfile string
	// ServerArgs and AgentArgs are for profiling. The report names them.
	ServerArgs, AgentArgs []string
	// Dir holds all state and logs. The caller removes it.
	Dir string
	// Report gets the results, and Progress what is under way.
	Report, Progress io.Writer
}

type scenario struct {
	name string
	run  func(*bench, context.Context) error
}

func scenarios() []scenario {
	return []scenario{
		{"loopback", (*bench).loopback},
		{"delayed", (*bench).delayed},
		{"clusters", (*bench).clusters},
		{"many", (*bench).many},
		{"idle", (*bench).idle},
		{"size", (*bench).size},
	}
}

// Scenarios returns the name of each scenario.
func Scenarios() (names []string) {
	for _, s := range scenarios() {
		names = append(names, s.name)
	}
	return names
}

type bench struct {
	Options
	verdicts []verdict
}

// Run reports each scenario as it ends, and then every target beside its result.
// A missed target is no error. Work that was not done is, and so is a missing
// tool, but the other scenarios still run.
func Run(ctx context.Context, options Options) error {
	if err := options.check(); err != nil {
		return err
	}
	b := &bench{Options: options}
	fmt.Fprintf(b.Report, "Flotilla via %s; %s/%s, %d CPUs. Times are medians, with the range.\n", b.Via, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if extra := slices.Concat(b.ServerArgs, b.AgentArgs); len(extra) > 0 {
		fmt.Fprintln(b.Report, "Not the defaults:", strings.Join(extra, " "))
	}
	var errs []error
	for _, s := range scenarios() {
		if !slices.Contains(b.Scenarios, s.name) || ctx.Err() != nil {
			continue
		}
		start := time.Now()
		if err := s.run(b, ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.name, err))
		}
		b.tell("%s took %s", s.name, time.Since(start).Round(time.Second))
	}
	b.printVerdicts()
	return errors.Join(append(errs, ctx.Err())...)
}

func (o Options) check() error {
	for _, name := range o.Scenarios {
		if !slices.Contains(Scenarios(), name) {
			return fmt.Errorf("there is no scenario %q: choose from %s", name, strings.Join(Scenarios(), ", "))
		}
	}
	switch {
	case !slices.Contains(fleet.Paths(), o.Via):
		return fmt.Errorf("the path %q is not one of %v", o.Via, fleet.Paths())
	case o.Via == fleet.Local && (slices.Contains(o.Scenarios, "clusters") || slices.Contains(o.Scenarios, "idle")):
		return errors.New("the scenarios clusters and idle need agents: choose others, or the path grpc or nats")
	case o.Runs < 1 || o.HelmRuns < 0 || o.Releases < 1 || o.RoundTrip <= 0:
		return errors.New("runs, releases and the round trip must be positive")
	case slices.Contains(o.Scenarios, "idle") && o.Idle <= idleAfter:
		return fmt.Errorf("an agent counts as idle after %s, so watch it for longer", idleAfter)
	case o.NoGenerated && len(o.Charts) == 0:
		return errors.New("without the generated chart, another must be given")
	}
	return nil
}

func (b *bench) tell(format string, args ...any) { fmt.Fprintf(b.Progress, format+"\n", args...) }

// folder returns a new one within Dir.
func (b *bench) folder(name string) (string, error) { return os.MkdirTemp(b.Dir, name+"-") }
