// Command bench is `make bench`: it times whole commands of the built CLI
// beside the Helm binary, in one run and on the same API server. It runs in the
// checkout's root.
//
// Nothing is turned off for Flotilla: TLS, SQLite and Helm's record are as by
// default, and etcd syncs its writes. No controller runs, and hooks are off for
// both tools.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func main() {
	var charts []string
	flag.Func("chart", "a chart to time in place of the generated one; repeatable; NAME.values.yaml beside it is used", func(path string) error {
		charts = append(charts, path)
		_, err := os.Stat(path)
		return err
	})
	set := flag.String("set", "", "the KEY=VALUE that the upgrade of a -chart changes")
	runs := flag.Int("runs", 5, "timed rounds, after one to warm up")
	via := flag.String("via", string(fleet.GRPC), "how the server reaches the cluster: grpc, nats or local")
	flag.Parse()

	workloads := []workload{{name: "generated (200 objects)", chart: "e2e/testdata/charts/services", change: "tags.service-7=v2"}}
	if len(charts) > 0 {
		workloads = nil
		for _, chart := range charts {
			workloads = append(workloads, workload{name: filepath.Base(chart), chart: chart, change: *set})
		}
	}

	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, fleet.Path(*via), workloads, *runs)
	cancel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, via fleet.Path, workloads []workload, runs int) error {
	if !slices.Contains(fleet.Paths(), via) {
		return fmt.Errorf("-via is %q, not one of %v", via, fleet.Paths())
	}
	if runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	dir, err := os.MkdirTemp("", "flotilla-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	f, err := fleet.Start(ctx, fleet.Options{Dir: dir, Paths: []fleet.Path{via}, ControlPlane: testbed.Options{Audit: true, Fsync: true}})
	if err != nil {
		return err
	}
	defer f.Stop()

	b, err := newBench(f, f.Cluster(via))
	if err != nil {
		return err
	}
	var rows []row
	for _, w := range workloads {
		measured, err := b.measure(ctx, w, runs)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		rows = append(rows, measured...)
	}

	helm, err := b.contenders[helmIndex].program.Run(ctx, "version", "--short")
	if err != nil {
		return err
	}
	fmt.Printf("\nMedians of %d rounds, with the range. Flotilla via %s; %s/%s, %d CPUs; Helm %s\n",
		runs, via, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), helm.Stdout)
	return report(os.Stdout, rows)
}
