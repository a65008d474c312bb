package replica

import (
	"sync"

	"google.golang.org/protobuf/proto"

	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
)

const (
	// maxBacklog bounds the hints that wait for a slow replica, which then has a lapse.
	maxBacklog = 16 << 20
	// eventBacklog is where events begin to be left out, which watchers expect. An
	// agent decides how many there are, and must not be able to break a link.
	eventBacklog = maxBacklog / 2
	// batchSize and maxHint keep a response below gRPC's default limit on a message.
	batchSize = 1 << 20
	maxHint   = 2 << 20
)

// Tell sends a hint to every other replica, after those told before. It never waits.
func (m *Mesh) Tell(hint *replicav1.Hint) {
	if m == nil {
		return
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	for l := range m.listeners {
		l.add(hint)
	}
}

// OnHint has f called with each hint of another replica. It must not block.
func (m *Mesh) OnHint(f func(*replicav1.Hint)) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.onHint = append(m.onHint, f)
	}
}

// OnLapse has f called when hints may have been missed: a link is new, or a
// replica has gone. It must not block.
func (m *Mesh) OnLapse(f func()) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.onLapse = append(m.onLapse, f)
	}
}

func (m *Mesh) hear(hints []*replicav1.Hint) {
	m.mu.RLock()
	handlers := m.onHint
	m.mu.RUnlock()
	for _, hint := range hints {
		for _, f := range handlers {
			f(hint)
		}
	}
}

func (m *Mesh) lapse() {
	m.mu.RLock()
	handlers := m.onLapse
	m.mu.RUnlock()
	for _, f := range handlers {
		f()
	}
}

// listener holds the hints that another replica has yet to be sent.
type listener struct {
	filled chan struct{}

	mu      sync.Mutex
	waiting []*replicav1.Hint
	size    int
	behind  bool
}

func (l *listener) add(hint *replicav1.Hint) {
	size := proto.Size(hint)
	l.mu.Lock()
	defer l.mu.Unlock()
	if size > maxHint || hint.GetEvent() != nil && l.size > eventBacklog {
		return
	}
	if l.behind = l.behind || l.size > maxBacklog; !l.behind {
		l.waiting, l.size = append(l.waiting, hint), l.size+size
	}
	select {
	case l.filled <- struct{}{}:
	default:
	}
}

// take returns the next batch, and whether hints have been left out.
func (l *listener) take() (batch []*replicav1.Hint, behind bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 0
	for taken := 0; n < len(l.waiting) && taken < batchSize; n++ {
		size := proto.Size(l.waiting[n])
		taken, l.size = taken+size, l.size-size
	}
	batch, l.waiting = l.waiting[:n:n], l.waiting[n:]
	return batch, l.behind
}
