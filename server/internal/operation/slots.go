package operation

import (
	"context"
	"sync"
)

// slots bounds the operations that run at once. No cluster can take them all,
// so a slow one holds up only itself.
type slots struct {
	all chan struct{}

	mu        *sync.Mutex
	byCluster map[string]chan struct{}
}

func newSlots(concurrent int) slots {
	return slots{all: make(chan struct{}, concurrent), mu: &sync.Mutex{}, byCluster: map[string]chan struct{}{}}
}

// take waits for a slot, and returns the function that gives it back.
func (s slots) take(ctx context.Context, cluster string) (giveBack func(), err error) {
	s.mu.Lock()
	share := s.byCluster[cluster]
	if share == nil {
		share = make(chan struct{}, max(1, cap(s.all)/2))
		s.byCluster[cluster] = share
	}
	s.mu.Unlock()

	select {
	case share <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case s.all <- struct{}{}:
		return func() { <-s.all; <-share }, nil
	case <-ctx.Done():
		<-share
		return nil, ctx.Err()
	}
}
