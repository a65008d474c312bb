// Package meter reads what processes have used. All of it is 0 for one that has
// ended, and on any system but Linux.
package meter

import (
	"time"

	"github.com/prometheus/procfs"
)

// tick is the unit of the times in /proc/PID/stat.
const tick = 10 * time.Millisecond

func read[T any](pid int, file func(procfs.Proc) (T, error)) (found T) {
	if process, err := procfs.NewProc(pid); err == nil {
		found, _ = file(process)
	}
	return found
}

// CPU returns, to the nanosecond, the time that the living threads of processes have spent on a core.
func CPU(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		threads, _ := procfs.AllThreads(pid)
		for _, thread := range threads {
			stat, _ := thread.Schedstat()
			total += time.Duration(stat.RunningNanoseconds)
		}
	}
	return total
}

// FamilyCPU returns, to a tick, the time of a process and its children, ended or not.
func FamilyCPU(pid int) (total time.Duration) {
	for _, member := range append(Children(pid), pid) {
		stat := read(member, procfs.Proc.Stat)
		total += time.Duration(stat.CPUTime()*float64(time.Second)) + time.Duration(stat.CUTime+stat.CSTime)*tick
	}
	return total
}

// Children returns the processes that one has started.
func Children(parent int) (pids []int) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == parent {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

// Resident is memory in MiB.
type Resident struct {
	// Own is the part of Now that isn't pages of a file, such as the program.
	Now, Own, Peak float64
}

// Memory returns the sums for processes.
func Memory(pids ...int) (total Resident) {
	const mib = 1 << 20
	for _, pid := range pids {
		status := read(pid, procfs.Proc.NewStatus)
		total.Now += float64(status.VmRSS) / mib
		total.Own += float64(status.RssAnon) / mib
		total.Peak += float64(status.VmHWM) / mib
	}
	return total
}

// Carried returns the bytes that a process has read and written.
func Carried(pid int) float64 {
	io := read(pid, procfs.Proc.IO)
	return float64(io.RChar + io.WChar)
}
