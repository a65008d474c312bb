// Command demo is `make demo`: it starts a fleet on loopback and takes the
// example chart through its life on each cluster. It runs in the checkout's root.
//
//	demo run    start, tour, clean up
//	demo keep   start in the background, tour, leave it up
//	demo stop   end what keep left
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const introduction = `Starting three Kubernetes control planes, a Flotilla server and two agents, all on loopback.
The API servers and controllers are real. kwok simulates the Pods: no container runs.`

func main() {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	var err error
	switch strings.Join(os.Args[1:], " ") {
	case "run":
		err = run(ctx)
	case "keep":
		err = keep(ctx)
	case "host":
		err = host(ctx)
	case "stop":
		err = stop(ctx)
	default:
		err = errors.New("usage: demo run|keep|stop")
	}
	cancel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "flotilla-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Println(introduction)
	f, err := startFleet(ctx, dir)
	if err != nil {
		return err
	}
	defer f.Stop()
	if err := tour(ctx, f.CLI); err != nil {
		return err
	}
	fmt.Println("\nDone; stopping and removing everything. To keep it up and try things: make demo KEEP=1")
	return nil
}

func startFleet(ctx context.Context, dir string) (*fleet.Fleet, error) {
	return fleet.Start(ctx, fleet.Options{Dir: dir, Paths: fleet.Paths(), ControlPlane: testbed.Options{Workloads: true}})
}
