package command

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/present"
)

func (a *app) printer() *view.Printer {
	p := &view.Printer{Out: a.stdout, Format: a.format, Terminal: isTerminal(a.stdout), Color: a.colored(a.stdout), Now: time.Now}
	if a.turn != nil {
		if p.Out = &a.turn.output; p.Format == view.YAML {
			p.Format = view.JSON // The clusters' values are joined, and then converted.
		}
	}
	return p
}

// remarks is standard error, for text that others wrote.
func (a *app) remarks() io.Writer { return view.CleanWriter{Writer: a.stderr} }

// tell writes a line to standard error.
func (a *app) tell(format string, args ...any) {
	fmt.Fprintln(a.stderr, present.Clean(fmt.Sprintf(format, args...)))
}

// warn gives each warning that has not been given yet.
func (a *app) warn(warnings ...string) {
	if a.warned == nil {
		a.warned = map[string]bool{}
	}
	for _, warning := range warnings {
		if a.turn != nil {
			a.turn.lane.Warn(warning)
		} else if !a.warned[warning] {
			a.warned[warning] = true
			a.tell("WARNING: %s", warning)
		}
	}
}

func (a *app) progressOptions() view.ProgressOptions {
	return view.ProgressOptions{Out: a.stderr, Width: terminalWidth(a.stderr), Color: a.colored(a.stderr), Warned: slices.Collect(maps.Keys(a.warned))}
}

func (a *app) colored(stream io.Writer) bool {
	if a.color.value != "auto" {
		return a.color.value == "always"
	}
	return terminalWidth(stream) != nil && os.Getenv("NO_COLOR") == ""
}

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// terminalWidth returns a way to ask for the width of the terminal behind a
// stream, or nil if there is none that can move its cursor.
func terminalWidth(stream io.Writer) func() int {
	if !isTerminal(stream) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() int {
		if width, _, err := term.GetSize(int(stream.(*os.File).Fd())); err == nil && width > 0 {
			return width
		}
		return 80
	}
}
