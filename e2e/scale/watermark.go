package scale

import (
	"sync"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/meter"
)

// ofWorkers returns the MiB that a server's render workers have now, beyond the
// pages of the program, which all of them share.
func ofWorkers(server int) float64 { return meter.Memory(meter.Children(server)...).Own }

// watermark is the most memory that the server and its workers have had. The kernel
// keeps the server's peak; the workers, which come and go, are sampled.
type watermark struct {
	mu     sync.Mutex
	server int
	peak   float64
}

func (w *watermark) follow(server int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.server = server
}

// note returns the peak so far, in MiB.
func (w *watermark) note() float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peak = max(w.peak, meter.Memory(w.server).Peak+ofWorkers(w.server))
	return w.peak
}

// forget starts afresh, for a server that is about to start.
func (w *watermark) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peak = 0
}

// sample notes the memory until the function that it returns is called.
func (w *watermark) sample() (stop func()) {
	done := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for {
			select {
			case <-time.After(500 * time.Millisecond):
				w.note()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		sampling.Wait()
	}
}
