package scale

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ticksPerSecond is the unit of the times in /proc/PID/stat.
const ticksPerSecond = 100

// stat returns the fields of /proc/PID/stat from the process's state on, or none if it has ended.
func stat(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
}

// family returns a process, and then its children.
func family(pid int) []int {
	pids := []int{pid}
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		other, _ := strconv.Atoi(filepath.Base(path))
		if fields := stat(other); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			pids = append(pids, other)
		}
	}
	return pids
}

// cpuSeconds returns the time that a process and its children, ended or not, have spent on a core.
func cpuSeconds(pid int) (total float64) {
	for _, member := range family(pid) {
		if fields := stat(member); len(fields) > 15 {
			for _, field := range fields[11:15] {
				ticks, _ := strconv.ParseFloat(field, 64)
				total += ticks / ticksPerSecond
			}
		}
	}
	return total
}

// figure returns the number after "KEY:" in one of a process's files, or 0.
func figure(pid int, file, key string) (value float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), key+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// resident returns bytes: the server's by a measure, and what each render worker
// has now beyond the pages of the program, which all of them share.
func resident(server int, measure string) float64 {
	kib := figure(server, "status", measure)
	for _, worker := range family(server)[1:] {
		kib += figure(worker, "status", "RssAnon")
	}
	return 1024 * kib
}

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
	w.peak = max(w.peak, resident(w.server, "VmHWM")/(1<<20))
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
