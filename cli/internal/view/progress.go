package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// ProgressOptions say where and how progress is shown.
type ProgressOptions struct {
	Out io.Writer
	// TestLogs, if set, takes the output of containers in place of Out.
	TestLogs io.Writer
	// Width gives the terminal's width. It is nil if Out is no terminal.
	Width func() int
	Color bool
	// Warned holds the warnings that the user has had already.
	Warned []string
	// Lane, if set, takes the place of Out, Width and Warned.
	Lane *Lane
}

// Progress reports one operation. What has happened is printed once, however
// often the server repeats it. On a terminal, what is happening now is redrawn
// below that; in a pipe it gets lines too.
type Progress struct {
	options ProgressOptions
	stop    chan struct{}
	ticker  sync.WaitGroup

	mu sync.Mutex
	// pending is text that the next flush writes.
	pending   strings.Builder
	seen      map[string]bool
	announced bool
	state     string
	container string
	footer    footer
}

// NewProgress starts a report, which Close ends.
func NewProgress(options ProgressOptions) *Progress {
	p := &Progress{options: options, seen: map[string]bool{}, stop: make(chan struct{})}
	if p.live() {
		p.footer.begin("submitting", 0)
		p.ticker.Go(p.animate)
	}
	return p
}

func (p *Progress) live() bool { return p.options.Width != nil }

// Update reports an update.
func (p *Progress) Update(update *flotillav1.OperationUpdate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := update.GetOperation()
	if o != nil && !p.announced {
		p.announced = true
		ref := o.GetRelease()
		p.say(bold, fmt.Sprintf("Operation %s: %s %s/%s on cluster %s", o.GetId(), present.Word(o.GetVerb()), ref.GetNamespace(), ref.GetName(), ref.GetCluster()))
		p.footer.begin("preparing", 0)
	}
	for _, event := range update.GetEvents() {
		p.event(event)
	}
	if o != nil {
		p.operation(o)
	}
	p.flush()
}

// Disconnected reports that the server is out of reach.
func (p *Progress) Disconnected(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.say(yellow, "Reconnecting: "+err.Error())
	p.state, p.footer.held = "", "waiting for the server"
	p.flush()
}

// Close takes the redrawn lines off the terminal.
func (p *Progress) Close() {
	close(p.stop)
	p.ticker.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.write(p.footer.erase())
}

func (p *Progress) operation(o *flotillav1.Operation) {
	for _, object := range o.GetObjects() {
		p.object(object)
	}
	for _, warning := range o.GetWarnings() {
		p.warn(warning)
	}
	state := stateOf(o)
	p.footer.held = ""
	switch {
	case client.Finished(o):
		p.say(styleOf(present.Word(o.GetState())), summary(o))
	case o.GetWaitingFor() != "" || o.GetState() == flotillav1.OperationState_OPERATION_STATE_UNKNOWN:
		p.footer.held = state
		if !p.live() && state != p.state {
			p.say(yellow, "State: "+state)
		}
	}
	p.state = state
}

func summary(o *flotillav1.Operation) string {
	text := "Operation " + o.GetId() + " " + present.Word(o.GetState())
	if o.GetStarted() != nil && o.GetFinished() != nil {
		text += " in " + o.GetFinished().AsTime().Sub(o.GetStarted().AsTime()).Round(time.Millisecond).String()
	}
	if counts := tally(o.GetObjects(), o.GetUnchanged()); counts != "" {
		text += ": " + counts
	}
	return text
}

func (p *Progress) event(event *flotillav1.Event) {
	switch detail := event.GetDetail().(type) {
	case *flotillav1.Event_Step:
		// A rollback after a failure has steps of the same names, so only an
		// immediate repeat is dropped.
		if name := oneLine(detail.Step.GetName()); name != p.footer.step {
			p.say(plain, "==> "+name)
		}
		p.footer.begin(oneLine(detail.Step.GetName()), detail.Step.GetTotal())
	case *flotillav1.Event_Object:
		p.footer.done++
		p.object(detail.Object)
	case *flotillav1.Event_Hook:
		p.hook(detail.Hook)
	case *flotillav1.Event_Waiting:
		p.waiting(detail.Waiting)
	case *flotillav1.Event_Log:
		p.log(detail.Log)
	case *flotillav1.Event_Warning:
		p.warn(detail.Warning)
	}
}

func (p *Progress) object(o *flotillav1.ObjectResult) {
	switch o.GetAction() {
	case flotillav1.Action_ACTION_UNCHANGED:
	case flotillav1.Action_ACTION_FAILED:
		p.sayOnce(red, describe(o))
	default:
		p.sayOnce(plain, describe(o))
	}
}

func (p *Progress) hook(run *flotillav1.HookRun) {
	name := oneLine(fmt.Sprintf("%s hook %s %s", run.GetEvent(), run.GetKind(), run.GetName()))
	phase := present.Word(run.GetPhase())
	if run.GetPhase() != flotillav1.HookPhase_HOOK_PHASE_RUNNING {
		p.footer.done++
		p.footer.details = nil
	} else if p.live() {
		p.footer.details = []string{name}
		return
	}
	p.sayOnce(styleOf(phase), fmt.Sprintf("  %-9s %s", phase, name))
}

func (p *Progress) waiting(w *flotillav1.Waiting) {
	p.footer.ready = fmt.Sprintf("%d/%d ready", w.GetReady(), w.GetTotal())
	p.footer.details = each(w.GetPending(), awaited)
	if p.live() {
		return
	}
	for _, why := range p.footer.details {
		if p.first("waiting " + why) {
			p.say(plain, fmt.Sprintf("  %-9s %s (%s)", "waiting", why, p.footer.ready))
		}
	}
}

func (p *Progress) log(log *flotillav1.Log) {
	text := strings.TrimSuffix(log.GetText(), "\n")
	if container := oneLine(fmt.Sprintf("%s (%s)", log.GetPod(), log.GetContainer())); container != p.container {
		p.container = container
		text = "POD LOGS: " + container + "\n" + text
	}
	if p.options.TestLogs == nil {
		p.say(plain, text)
		return
	}
	// Both streams may go to one terminal, where the order shows.
	p.write(p.footer.erase() + p.pending.String())
	p.pending.Reset()
	fmt.Fprintln(p.options.TestLogs, present.Clean(text))
}

func (p *Progress) warn(warning string) {
	if p.options.Lane != nil {
		p.flush()
		p.options.Lane.Warn(warning)
	} else if !slices.Contains(p.options.Warned, warning) {
		p.sayOnce(yellow, "WARNING: "+warning)
	}
}

func (p *Progress) first(key string) bool {
	first := !p.seen[key]
	p.seen[key] = true
	return first
}

func (p *Progress) sayOnce(s style, text string) {
	if p.first(text) {
		p.say(s, text)
	}
}

func (p *Progress) say(s style, text string) {
	p.pending.WriteString(s.paint(present.Clean(text), p.options.Color) + "\n")
}

// flush writes the new lines, and on a terminal the footer below them, at once
// so that nothing flickers.
func (p *Progress) flush() {
	text := p.footer.erase() + p.pending.String()
	p.pending.Reset()
	if p.live() {
		text += p.footer.draw(p.options.Width())
	}
	p.write(text)
}

func (p *Progress) write(text string) {
	if p.options.Lane != nil {
		p.options.Lane.progress(text, p.footer.doing())
	} else if text != "" {
		// Progress that can't be shown is no reason to stop following.
		_, _ = io.WriteString(p.options.Out, text)
	}
}
