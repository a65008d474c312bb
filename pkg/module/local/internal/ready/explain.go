package ready

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The bounds of an explanation.
const (
	namedObjects     = 10
	diagnosedObjects = 3
	shownEvents      = 3
	shownLogLines    = 10
	longestLine      = 400
	diagnosisTime    = 5 * time.Second
)

// explain turns the end of a wait into its error, or nil. The first line stands
// alone, as history keeps no more. aim completes "is not".
func (w Waiter) explain(ctx context.Context, reason flotillav1.Reason, aim string, targets []Target, states []state, err error) error {
	timedOut := errors.Is(err, ErrTimeout)
	if err != nil && !timedOut {
		return err
	}
	var unmet []int
	for i, s := range states {
		if s.standing > reached || timedOut && s.standing != reached {
			unmet = append(unmet, i)
		}
	}
	if len(unmet) == 0 {
		return nil
	}
	// Those that failed come first, then workloads, which have most to tell.
	slices.SortStableFunc(unmet, func(a, b int) int {
		return cmp.Or(cmp.Compare(states[b].standing, states[a].standing), cmp.Compare(min(len(states[b].pods), 1), min(len(states[a].pods), 1)))
	})

	ctx, cancel := context.WithTimeout(ctx, diagnosisTime)
	defer cancel()
	entries := make([]string, min(len(unmet), namedObjects))
	var diagnoses sync.WaitGroup
	for n := range entries {
		target, s := targets[unmet[n]], states[unmet[n]]
		verdict := "is not " + aim
		if s.standing > reached {
			verdict = "failed"
		}
		entries[n] = fmt.Sprintf("%s %s: %s", target.id(), verdict, cmp.Or(s.message, "there was no time to read it"))
		if n < diagnosedObjects && s.uid != "" {
			diagnoses.Go(func() { entries[n] += w.diagnose(ctx, target, s) })
		}
	}
	diagnoses.Wait()
	if more := len(unmet) - len(entries); more > 0 {
		entries = append(entries, fmt.Sprintf("and %d more", more))
	}
	text := strings.Join(entries, "\n")
	if timedOut {
		return problem.New(reason, "%w after %s: %s", ErrTimeout, w.timeout(), text)
	}
	return problem.New(reason, "%s", text)
}

// Clean makes one short, printable line of text from the cluster.
func Clean(text string) string {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	short := fmt.Sprintf("%.*s", longestLine, text)
	if len(short) < len(text) {
		short += "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, short)
}
