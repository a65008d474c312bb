// Command bench is `make bench`. It runs in the checkout's root: see package bench.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/bench"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	o := bench.Options{Report: os.Stdout, Progress: os.Stderr}
	var charts []string
	list := func(into *[]string, name, usage string) {
		flag.Func(name, usage+"; repeatable", func(text string) error {
			*into = append(*into, text)
			return nil
		})
	}
	list(&charts, "chart", "PATH or PATH:KEY=VALUE of a chart to time, with NAME.values.yaml if that is beside it")
	list(&o.ServerArgs, "server-arg", "an argument for the server, such as --pprof")
	list(&o.AgentArgs, "agent-arg", "an argument for the agents")
	only := flag.String("only", strings.Join(bench.Scenarios(), ","), "the scenarios to run")
	set := flag.String("set", "", "the KEY=VALUE that the upgrade of a -chart changes, unless it has its own")
	via := flag.String("via", string(fleet.GRPC), "how the server reaches a cluster: grpc, nats or local")
	keep := flag.Bool("keep", false, "keep the logs, and say where")
	flag.BoolVar(&o.NoGenerated, "no-generated", false, "time only the charts of -chart")
	flag.IntVar(&o.Runs, "runs", 3, "timed rounds")
	flag.IntVar(&o.HelmRuns, "helm-runs", 3, "the most rounds in which Helm takes part; 0 for none")
	flag.DurationVar(&o.RoundTrip, "round-trip", 50*time.Millisecond, "round-trip time of the delayed link")
	flag.IntVar(&o.Releases, "releases", 1000, "how many small releases to install")
	flag.DurationVar(&o.Idle, "idle", 80*time.Second, "how long to watch the idle agent")
	flag.StringVar(&o.Helmfile, "helmfile", "helmfile", "the Helmfile program")
	flag.Parse()

	o.Scenarios, o.Via = strings.Split(*only, ","), fleet.Path(*via)
	for _, text := range charts {
		chart, err := bench.ParseChart(text, *set)
		if err != nil {
			return err
		}
		o.Charts = append(o.Charts, chart)
	}
	var err error
	if o.Dir, err = os.MkdirTemp("", "flotilla-bench-"); err != nil {
		return err
	}
	if *keep {
		fmt.Fprintln(os.Stderr, "Logs are in", o.Dir)
	} else {
		defer os.RemoveAll(o.Dir)
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	return bench.Run(ctx, o)
}
