package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// numbers returns the numbers in a file that Linux keeps for each thread of a
// process, by thread. A thread that ends meanwhile is left out.
func numbers(pid int, file string) (threads [][]int) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, file))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		var found []int
		for field := range strings.FieldsSeq(string(text)) {
			n, _ := strconv.Atoi(field)
			found = append(found, n)
		}
		if len(found) > 0 {
			threads = append(threads, found)
		}
	}
	return threads
}

// cpuOf returns the time that processes have spent on a core, or 0 if the system doesn't say.
func cpuOf(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		for _, thread := range numbers(pid, "schedstat") {
			total += time.Duration(thread[0])
		}
	}
	return total
}

// children returns the processes that one has started.
func children(parent int) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		pid, _ := strconv.Atoi(filepath.Base(path))
		if of, err := status(pid, "PPid"); err == nil && of == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

// The measures of a process's resident memory.
const (
	residentNow  = "VmRSS"
	residentOwn  = "RssAnon"
	residentPeak = "VmHWM"
)

// memoryOf returns the sum of a measure, in MiB.
func memoryOf(measure string, pids ...int) (total float64, err error) {
	for _, pid := range pids {
		kib, err := status(pid, measure)
		if err != nil {
			return 0, fmt.Errorf("memory is measured only on Linux: %w", err)
		}
		total += float64(kib) / 1024
	}
	return total, nil
}

func status(pid int, key string) (value int, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+key+":")
	_, err = fmt.Sscan(rest, &value)
	return value, err
}
