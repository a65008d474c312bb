package fleettest

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// commandLimit ends a hung command while its test can still say which it was.
const commandLimit = 4 * time.Minute

// Tool is a program whose unexpected results end a test.
type Tool struct {
	fleet.Program
	t *testing.T
}

// NewTool ties a program to a test.
func NewTool(t *testing.T, program fleet.Program) Tool { return Tool{program, t} }

// Exits runs a command that must end with a status.
func (tool Tool) Exits(status int, args ...string) fleet.Output {
	tool.t.Helper()
	ctx, cancel := context.WithTimeout(tool.t.Context(), commandLimit)
	defer cancel()
	out, err := tool.Run(ctx, args...)
	if out.Status != status {
		tool.t.Fatalf("%q: exit status %d, want %d\n%.4000s\n%v", args, out.Status, status, out.Stdout, cmp.Or(err, errors.New(out.Stderr)))
	}
	return out
}

// OK runs a command that must succeed, and returns its standard output.
func (tool Tool) OK(args ...string) string {
	tool.t.Helper()
	return tool.Exits(0, args...).Stdout
}

// Fails runs a command that must exit with status 1, and returns its standard error.
func (tool Tool) Fails(args ...string) string {
	tool.t.Helper()
	return tool.Exits(1, args...).Stderr
}

// JSON runs a command with -o json, which must succeed and print one T.
func JSON[T any](tool Tool, args ...string) T {
	tool.t.Helper()
	ctx, cancel := context.WithTimeout(tool.t.Context(), commandLimit)
	defer cancel()
	var value T
	Check(tool.t, tool.JSON(ctx, &value, args...))
	return value
}

// Mentions fails the test unless a text holds every one of the parts.
func Mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.4000s", part, text)
		}
	}
}
