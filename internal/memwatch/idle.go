package memwatch

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// lull is how long a process must allocate less than quietBytes to be idle.
	lull, quietBytes = 5 * time.Second, 512 << 10
	// worthBytes is how much it must have allocated since it was last trimmed.
	worthBytes = 2 << 20
)

// TrimWhenIdle gives memory back to the system each time that work has ended,
// until ctx ends. Go collects as it allocates, so an idle process would keep
// the garbage of its last work for minutes, and room for as much again for ever.
func TrimWhenIdle(ctx context.Context) {
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	var before, trimmed uint64
	for ticks := time.Tick(lull); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		now := allocated()
		if now-before < quietBytes && now-trimmed > worthBytes {
			// What pools hold outlives one collection.
			debug.FreeOSMemory()
			debug.FreeOSMemory()
			trimmed = now
		}
		before = now
	}
}
