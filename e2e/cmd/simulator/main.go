// Command simulator runs the simulated agents of `make bench-fleet`.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/agent/simulated"
	"github.com/flotilla-sh/flotilla/internal/probe"
)

func main() {
	tokens := flag.String("tokens", "", "file with a join token on each line")
	listen := flag.String("probe-listen", "127.0.0.1:0", "HOST:PORT at which the fleet's state is served")
	flag.Parse()
	if err := run(context.Background(), *tokens, *listen); err != nil {
		fmt.Fprintln(os.Stderr, "simulator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, tokens, listen string) error {
	text, err := os.ReadFile(tokens)
	if err != nil {
		return err
	}
	fleet, err := simulated.New(strings.Fields(string(text)), hclog.New(&hclog.LoggerOptions{Level: hclog.Warn}))
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return probe.Serve(ctx, listener, fleet) })
	group.Go(func() error { return fleet.Run(ctx) })
	return group.Wait()
}
