// Command chaos is `make chaos`: the long form of the fault suite. It fails if a
// round breaks a promise or takes longer than the bound to recover.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/chaos"
)

func main() {
	options := chaos.Options{Progress: os.Stdout}
	flag.Uint64Var(&options.Seed, "seed", rand.Uint64N(1_000_000), "decides every round's steps and delays")
	flag.IntVar(&options.Round, "round", 0, "play only the round of this number")
	flag.IntVar(&options.Lanes, "lanes", 6, "how many rounds are played at once")
	flag.BoolVar(&options.FailFast, "fail-fast", false, "stop at the first round that fails")
	flag.Func("faults", "play only the faults whose names match this regular expression", func(pattern string) (err error) {
		options.Faults, err = regexp.Compile(pattern)
		return err
	})
	replicas := flag.Int("replicas", 0, "play this many rounds on three replicas instead")
	flag.Parse()

	fmt.Printf("Seed %d. Processes and the API server are real; the suite itself completes hooks' Jobs and Pods.\n", options.Seed)
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	began := time.Now()
	run := chaos.Run
	if *replicas > 0 {
		run = func(ctx context.Context, options chaos.Options) (chaos.Report, error) {
			return chaos.RunReplicas(ctx, options, *replicas)
		}
	}
	report, err := run(ctx, options)
	cancel()
	fmt.Printf("\nAfter %s:\n\n", time.Since(began).Round(time.Second))
	report.Print(os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
	}
	if err != nil || len(report.Failed())+len(report.Slow()) > 0 {
		os.Exit(1)
	}
}
