package chart

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel maps items through f on every core. Its error is that of the first
// item to have one, so that the message is the same each time.
func inParallel[In, Out any](items []In, f func(In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	errs := make([]error, len(items))
	var next atomic.Int64
	var group sync.WaitGroup
	// Few, long-lived goroutines: the YAML parser has to grow each new one's stack.
	for range min(len(items), runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(items); i = int(next.Add(1)) - 1 {
				results[i], errs[i] = f(items[i])
			}
		})
	}
	group.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return results, nil
}

// memo computes each key's result once, however many ask for it at a time.
type memo[K comparable, V any] struct {
	results sync.Map
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}
