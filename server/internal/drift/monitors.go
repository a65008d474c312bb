package drift

import (
	"maps"
	"slices"
	"sync"
)

// monitors has the monitor of each cluster whose session this server holds.
type monitors struct {
	mu     sync.Mutex
	byName map[string]*monitor
}

// add replaces the monitor of an earlier session, which may not have ended yet.
func (all *monitors) add(m *monitor) (remove func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byName[m.name] = m
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if all.byName[m.name] == m {
			delete(all.byName, m.name)
		}
	}
}

// of returns a cluster's monitor, or nil.
func (all *monitors) of(cluster string) *monitor {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byName[cluster]
}

func (all *monitors) list() []*monitor {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byName))
}
