package proxy

import agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"

// Direction is the way that a frame travels.
type Direction int

// The directions.
const (
	ToServer Direction = iota
	ToAgent
)

// Fate is what happens to a frame.
type Fate int

// A repeated frame arrives twice at once, and again after the next. A late one
// arrives only then.
const (
	delivered Fate = iota
	Lost
	Repeated
	Late
)

// Mishap befalls one frame that carries part of a call.
type Mishap struct {
	Fate      Fate
	Direction Direction
	// Skip is how many such frames pass first.
	Skip int
	// Strikes is called just before. It must not block.
	Strikes func()
}

// Plan sets the mishap that is to come, or with nil calls it off. Once it has
// returned, an earlier mishap's Strikes is not running.
func (r *Relay) Plan(mishap *Mishap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = mishap
}

func (r *Relay) fateOf(direction Direction, frame *agentv1.Frame) Fate {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.pending
	if m == nil || m.Direction != direction || len(frame.GetChunks()) == 0 {
		return delivered
	}
	if m.Skip--; m.Skip >= 0 {
		return delivered
	}
	r.pending = nil
	m.Strikes()
	return m.Fate
}

// pump carries one direction of a connection. Messages that are not frames,
// for which frameOf gives nil, pass untouched.
func pump[Message any](r *Relay, direction Direction, receive func() (Message, error), frameOf func(Message) *agentv1.Frame, send func(Message) error) error {
	var behind []Message
	for {
		message, err := receive()
		if err != nil {
			return err
		}
		due := []Message{message}
		if frame := frameOf(message); frame != nil {
			due, behind = append(due, behind...), nil
			switch r.fateOf(direction, frame) {
			case Lost:
				due = due[1:]
			case Repeated:
				due, behind = append(due, message), []Message{message}
			case Late:
				due, behind = due[1:], []Message{message}
			}
		}
		for _, message := range due {
			if err := send(message); err != nil {
				return err
			}
		}
	}
}
