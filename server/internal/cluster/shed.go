package cluster

import (
	"time"

	"github.com/flotilla-sh/flotilla/server/internal/replica"
)

// shed sends the agents away while this replica is unfit and the others have
// stopped listening to it. Its heartbeats would otherwise keep the agents here,
// out of everyone's reach. It is apart from the patrol, which waits for the store.
func (r *Registry) shed() {
	for warned := false; ; {
		select {
		case <-time.After(replica.Interval):
		case <-r.ctx.Done():
			return
		}
		unfit := r.roster.Unfit()
		if unfit != nil && !warned {
			r.log.Warn("not ready", "reason", unfit)
		}
		warned = unfit != nil
		if peers, _ := r.roster.Peers(); unfit == nil || len(peers) == 0 || r.options.Mesh.Heard() {
			continue
		}
		r.mu.Lock()
		for _, s := range r.sessions {
			// Perhaps no other replica offers the local cluster.
			if s.key != nil {
				s.end(unfit)
			}
		}
		r.mu.Unlock()
	}
}
