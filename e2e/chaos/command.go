package chaos

import (
	"context"
	"strings"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// command is one command line, which its idempotency key makes safe to repeat.
type command struct {
	cli   fleet.Program
	args  []string
	stamp string

	// kill is kill -9.
	kill context.CancelFunc
	// ended is closed once output and err are set.
	ended  chan struct{}
	output fleet.Output
	err    error
}

func (c *command) start(ctx context.Context) {
	ctx, c.kill = context.WithCancel(ctx)
	c.ended = make(chan struct{})
	go func() {
		defer close(c.ended)
		c.output, c.err = c.cli.Run(ctx, c.args...)
	}()
}

// turnedAway reports whether the command was never accepted, for a good reason:
// it found its cluster offline, or no server to begin with.
func (c *command) turnedAway() bool {
	return c.output.Status == 1 && (strings.Contains(c.output.Stderr, "is offline") || strings.Contains(c.output.Stderr, "Error: can't reach the server"))
}

func (c *command) killed() bool { return c.output.Status < 0 }
