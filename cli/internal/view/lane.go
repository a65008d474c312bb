package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
)

// Lane is one cluster's place on a Board, whose lock guards it.
type Lane struct {
	board   *Board
	cluster string
	since   time.Time
	doing   string
	warned  map[string]bool
}

// ProgressOptions returns the options that report an operation in the lane.
func (l *Lane) ProgressOptions() ProgressOptions {
	return ProgressOptions{Lane: l, TestLogs: l, Color: l.board.options.Color}
}

// Write shows whole lines behind the cluster's name, however many clusters there are.
func (l *Lane) Write(text []byte) (int, error) {
	l.board.mu.Lock()
	defer l.board.mu.Unlock()
	l.board.write(l.labelled(string(text)))
	return len(text), nil
}

// Warn shows a warning, unless another cluster has given it.
func (l *Lane) Warn(warning string) {
	b := l.board
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.warned[warning] || slices.Contains(b.options.Warned, warning) {
		return
	}
	l.warned[warning] = true
	if b.warned[warning]++; b.warned[warning] == 1 {
		b.warnings = append(b.warnings, warning)
		b.write(l.labelled(yellow.paint(present.Clean("WARNING: "+warning), b.options.Color)))
	}
}

// Doing says what the cluster is busy with.
func (l *Lane) Doing(what string) { l.progress("", what) }

// progress takes an operation's new lines, and what it is doing now.
func (l *Lane) progress(lines, doing string) {
	l.board.mu.Lock()
	defer l.board.mu.Unlock()
	l.doing = doing
	if lines != "" && l.board.total <= fewClusters {
		l.board.write(l.labelled(lines))
	}
}

func (l *Lane) labelled(text string) string {
	var labelled strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintf(&labelled, "%-*s | %s\n", l.board.nameWidth, l.cluster, strings.TrimSuffix(line, "\n"))
	}
	return labelled.String()
}
