package replica

import (
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

var (
	errNoStore = problem.New(problem.Unavailable, "this replica can't write to the store")
	errNoNATS  = problem.New(problem.Unavailable, "this replica can't reach NATS, and another can")
)

// Unfit returns why users and agents should go to another replica, or nil. An
// outage of NATS that all share makes none unfit, as they still work without it.
func (r *Roster) Unfit() error {
	if !r.Replicated() {
		return nil
	}
	connected := r.onNATS()
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.renewed) > silence {
		return errNoStore
	}
	if connected || r.lostNATS.IsZero() {
		return nil
	}
	for _, m := range r.members {
		// By then the other would have noticed, if the outage were its own too.
		if theirs := m.entry.Value; m.gone.IsZero() && theirs.GetLinked() && !theirs.GetOffNats() && m.heard.Sub(r.lostNATS) >= silence {
			return errNoNATS
		}
	}
	return nil
}

func (r *Roster) onNATS() bool { return r.options.OnNATS == nil || r.options.OnNATS() }

// noteNATS reports whether the connection is down, and remembers since when.
func (r *Roster) noteNATS() (off bool) {
	off = !r.onNATS()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !off {
		r.lostNATS = time.Time{}
	} else if r.lostNATS.IsZero() {
		r.lostNATS = time.Now()
	}
	return off
}
