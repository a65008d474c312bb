package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/mattn/go-colorable"

	"github.com/flotilla-sh/flotilla/internal/reference"
)

// The exit statuses. Scripts rely on them.
const (
	statusDone       = 0
	statusFailed     = 1
	statusPending    = 2
	statusStale      = 3
	statusIncomplete = 4
)

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// incomplete is an operation that goes on without the CLI. The text says how
// to follow it.
type incomplete string

func (i incomplete) Error() string { return string(i) }

// Run carries out a command line and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	defer a.close()
	defer colorable.EnableColorsStdout(nil)() // A Windows console must be told to obey escape codes.
	root := a.root()
	a.addCompletion(root)
	addHelp(root)
	root.AddCommand(append(leftToHelm(), reference.Command(typedOnly))...)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if a.endTrace != nil {
		defer a.endTrace(err)
	}
	if err == nil {
		return statusDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if unfinished, ok := errors.AsType[incomplete](err); ok {
		a.tell("%s", unfinished)
		return statusIncomplete
	}
	a.tell("Error: %s", strings.TrimSpace(err.Error()))
	return statusFailed
}

// interruptible makes Ctrl-C end the context, and not the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}
