package view

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const lasting = `Operation op-1: upgrade shop/web on cluster edge-1
==> apply workloads
  updated   Deployment shop/web
    took back .spec.replicas (kubectl)
WARNING: mind the gap
==> wait
`

// report plays an upgrade whose events are repeated after a reconnection.
func report(p *Progress, whileWaiting func()) {
	web := &flotillav1.ObjectRef{Kind: "Deployment", Namespace: "shop", Name: "web"}
	updated := &flotillav1.ObjectResult{Ref: web, Action: flotillav1.Action_ACTION_UPDATED, FieldsTaken: []string{".spec.replicas (kubectl)"}}
	events := []*flotillav1.Event{
		{Detail: &flotillav1.Event_Step{Step: &flotillav1.StepStarted{Name: "apply workloads", Total: 1}}},
		{Detail: &flotillav1.Event_Object{Object: updated}},
		{Detail: &flotillav1.Event_Warning{Warning: "mind the gap"}},
		{Detail: &flotillav1.Event_Warning{Warning: "said before"}},
		{Detail: &flotillav1.Event_Step{Step: &flotillav1.StepStarted{Name: "wait"}}},
		{Detail: &flotillav1.Event_Waiting{Waiting: &flotillav1.Waiting{Total: 1, Pending: []*flotillav1.ObjectStatus{{Ref: web, Message: "0 of 2 replicas are available"}}}}},
	}
	operation := &flotillav1.Operation{
		Id: "op-1", Verb: flotillav1.Verb_VERB_UPGRADE, State: flotillav1.OperationState_OPERATION_STATE_RUNNING,
		Release: &flotillav1.ReleaseRef{Cluster: "edge-1", Namespace: "shop", Name: "web"},
	}
	p.Update(&flotillav1.OperationUpdate{Operation: operation, Events: events})
	whileWaiting()
	p.Disconnected(errors.New("connection refused"))
	p.Update(&flotillav1.OperationUpdate{Operation: operation, Events: events[1:]})
	operation.State, operation.Objects, operation.Unchanged = flotillav1.OperationState_OPERATION_STATE_SUCCEEDED, []*flotillav1.ObjectResult{updated}, 3
	p.Update(&flotillav1.OperationUpdate{Operation: operation})
	p.Close()
}

const ending = "Reconnecting: connection refused\nOperation op-1 succeeded: 1 updated, 3 unchanged\n"

func TestProgressInAPipe(t *testing.T) {
	var out strings.Builder
	report(NewProgress(ProgressOptions{Out: &out, Warned: []string{"said before"}}), func() {})
	if want := lasting + "  waiting   Deployment shop/web: 0 of 2 replicas are available (0/1 ready)\n" + ending; out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestProgressOnATerminal(t *testing.T) {
	var out strings.Builder
	p := NewProgress(ProgressOptions{Out: &out, Warned: []string{"said before"}, Width: func() int { return 40 }})
	report(p, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		footer := regexp.MustCompile(`^. wait  0/1 ready  \d+s\n    Deployment shop/web: 0 of 2 repl\.\.\.\n$`)
		if got := screen(out.String()); !footer.MatchString(strings.TrimPrefix(got, lasting)) {
			t.Errorf("while waiting, the screen is\n%s", got)
		}
	})
	if got := screen(out.String()); got != lasting+ending {
		t.Errorf("in the end, the screen is\n%s", got)
	}
}

// screen returns what a terminal shows once it has erased what it was told to.
func screen(written string) string {
	erase := regexp.MustCompile(`\r\x1b\[(\d+)A\x1b\[J`)
	for at := erase.FindStringSubmatchIndex(written); at != nil; at = erase.FindStringSubmatchIndex(written) {
		height, _ := strconv.Atoi(written[at[2]:at[3]])
		lines := strings.SplitAfter(written[:at[0]], "\n")
		written = strings.Join(lines[:len(lines)-1-height], "") + written[at[1]:]
	}
	return written
}

func TestProgressDoesNotSteerATerminal(t *testing.T) {
	for _, width := range []func() int{nil, func() int { return 200 }} {
		var out strings.Builder
		p := NewProgress(ProgressOptions{Out: &out, Width: width})
		p.Update(&flotillav1.OperationUpdate{Operation: filled(&flotillav1.Operation{}), Events: []*flotillav1.Event{
			{Detail: &flotillav1.Event_Step{Step: filled(&flotillav1.StepStarted{})}},
			{Detail: &flotillav1.Event_Hook{Hook: filled(&flotillav1.HookRun{})}},
			{Detail: &flotillav1.Event_Waiting{Waiting: filled(&flotillav1.Waiting{})}},
			{Detail: &flotillav1.Event_Log{Log: filled(&flotillav1.Log{})}},
		}})
		p.Close()
		if got := regexp.MustCompile(`\r\x1b\[\d+A\x1b\[J`).ReplaceAllString(out.String(), ""); present.Clean(got) != got {
			t.Errorf("got %q", got)
		}
	}
}
