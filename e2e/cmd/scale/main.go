// Command scale is `make bench-fleet`. It runs in the checkout: see package scale.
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

	"github.com/flotilla-sh/flotilla/e2e/scale"
)

func main() {
	o := scale.Options{Report: os.Stdout, Progress: os.Stderr}
	flag.IntVar(&o.Agents, "agents", 1000, "how many simulated agents")
	flag.IntVar(&o.Releases, "releases", 50, "how many releases each has")
	flag.IntVar(&o.Parallel, "parallel", 0, "how many clusters a rollout changes at once (default the CLI's)")
	flag.IntVar(&o.Reads, "reads", 300, "how often each kind of read is timed")
	flag.DurationVar(&o.Idle, "idle", 30*time.Second, "how long to watch the fleet at rest")
	flag.StringVar(&o.Dir, "dir", "", "an empty folder in which to leave the state and logs (default none are left)")
	stores := flag.String("stores", scale.SQLite+","+scale.Postgres, "the stores to measure; the first is seeded, and migrated to the second")
	serverArgs := flag.String("server-args", "", "more flags for the server, such as --pprof")
	flag.Parse()
	o.Stores, o.ServerArgs = strings.Split(*stores, ","), strings.Fields(*serverArgs)
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(o scale.Options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if o.Dir == "" {
		if o.Dir, err = os.MkdirTemp("", "flotilla-scale-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.Dir)
	}
	return scale.Run(ctx, o)
}
