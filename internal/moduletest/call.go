package moduletest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/flotilla-sh/flotilla/internal/label"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// Verb is a method of module.ReleaseModule that takes a command.
type Verb func(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error)

// Call is a command that has been sent.
type Call struct {
	// Interrupt ends the call's context.
	Interrupt context.CancelFunc

	release *Release
	done    chan struct{}
	result  *modulev1.Result
	err     error

	mu     sync.Mutex
	events []string
}

// Start sends a command as an update.
func (r *Release) Start(cmd *modulev1.Command) *Call { return r.Send(r.Cluster.Update, cmd) }

// Send sends a command.
func (r *Release) Send(verb Verb, cmd *modulev1.Command) *Call {
	ctx, cancel := context.WithTimeout(r.Context(), 2*patience)
	c := &Call{Interrupt: cancel, release: r, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.result, c.err = verb(ctx, cmd, c.hear)
	}()
	r.Cleanup(func() { <-c.done })
	return c
}

func (c *Call) hear(event *flotillav1.Event) {
	line := "log " + event.GetLog().GetText()
	switch detail := event.GetDetail().(type) {
	case *flotillav1.Event_Step:
		line = fmt.Sprint("step ", detail.Step.GetName(), " ", detail.Step.GetTotal())
	case *flotillav1.Event_Object:
		line = label.Of(detail.Object.GetAction()) + " " + detail.Object.GetRef().GetName()
	case *flotillav1.Event_Hook:
		line = detail.Hook.GetName() + " " + label.Of(detail.Hook.GetPhase())
	case *flotillav1.Event_Waiting:
		line = fmt.Sprint("waiting ", detail.Waiting.GetReady(), "/", detail.Waiting.GetTotal())
	case *flotillav1.Event_Warning:
		line = "warning " + detail.Warning
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, line)
}

// Events returns a line for each event so far, such as "step apply 2",
// "created a", "migrate running" or "waiting 0/1".
func (c *Call) Events() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events)
}

// Reaches waits for an event.
func (c *Call) Reaches(event string) {
	c.release.Helper()
	c.release.Eventually(event, func() bool {
		select {
		case <-c.done:
			if !slices.Contains(c.Events(), event) {
				c.release.Fatalf("the command ended before %q, with %v, %v after %q", event, c.result.GetProblem(), c.err, c.Events())
			}
		default:
		}
		return slices.Contains(c.Events(), event)
	})
}

// Err waits for a call that must end without a result.
func (c *Call) Err() error {
	c.release.Helper()
	if <-c.done; c.err == nil {
		c.release.Fatalf("the command has a result, with the problem %v", c.result.GetProblem())
	}
	return c.err
}

// OK waits for a command that must succeed.
func (c *Call) OK() *modulev1.Result {
	c.release.Helper()
	return c.Fails(flotillav1.Reason_REASON_UNSPECIFIED)
}

// Fails waits for a command that must fail for the reason, with a message that has the parts.
func (c *Call) Fails(reason flotillav1.Reason, parts ...string) *modulev1.Result {
	r := c.release
	r.Helper()
	<-c.done
	r.Check(c.err)
	if got := c.result.GetProblem(); got.GetReason() != reason {
		r.Fatalf("the command ended with %v %q, want %v", got.GetReason(), got.GetMessage(), reason)
	} else if got != nil {
		r.Log(got.GetMessage())
	}
	r.Mentions(c.result.GetProblem().GetMessage(), parts...)
	r.Inventory = c.result.GetInventory()
	return c.result
}
