package fleettest

import (
	"context"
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

// OK runs a command that must succeed, and returns its standard output.
func (tool Tool) OK(args ...string) string {
	tool.t.Helper()
	ctx, cancel := context.WithTimeout(tool.t.Context(), commandLimit)
	defer cancel()
	out, err := tool.Run(ctx, args...)
	Check(tool.t, err)
	return out.Stdout
}

// Fails runs a command that must exit with status 1, and returns its standard error.
func (tool Tool) Fails(args ...string) string {
	tool.t.Helper()
	ctx, cancel := context.WithTimeout(tool.t.Context(), commandLimit)
	defer cancel()
	out, _ := tool.Run(ctx, args...)
	if out.Status != 1 {
		tool.t.Fatalf("%s: exit status %d, want 1\n%s%s", strings.Join(args, " "), out.Status, out.Stdout, out.Stderr)
	}
	return out.Stderr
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
