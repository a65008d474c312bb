package render

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const (
	startTimeout = time.Minute
	// maxThreads bounds a worker's share of the cores, and the address space
	// that threads take from its limit.
	maxThreads = 4
)

// process is the pool's end of a worker.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	in     *gob.Encoder
	out    *gob.Decoder
	stderr head
	// stop kills the worker and waits for it. stderr and the command's state may
	// be read afterwards.
	stop func()

	charts    []string
	idleSince time.Time
}

// startProcess returns a worker that is ready. It is killed when ctx ends.
func startProcess(ctx context.Context, memoryLimit int64) (*process, error) {
	program, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.CommandContext(ctx, program, workerFlag, strconv.FormatInt(memoryLimit, 10))}
	p.cmd.Args[0] = "flotilla-render"
	p.cmd.Dir = "/"
	p.cmd.Env = []string{
		"GOMAXPROCS=" + strconv.Itoa(min(runtime.GOMAXPROCS(0), maxThreads)),
		// With cgo, glibc would reserve 64 MiB of the limit for each thread.
		"MALLOC_ARENA_MAX=1",
	}
	p.cmd.Stderr = &p.stderr
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.in, p.out = gob.NewEncoder(p.stdin), gob.NewDecoder(stdout)
	p.stop = sync.OnceFunc(func() {
		p.kill()
		_ = p.cmd.Wait()
	})

	defer time.AfterFunc(startTimeout, p.kill).Stop()
	if err := p.out.Decode(&report{}); err != nil {
		p.stop()
		return nil, fmt.Errorf("it ended with %s: %s", p.cmd.ProcessState, p.stderr.text)
	}
	return p, nil
}

// kill makes an exchange that is under way fail.
func (p *process) kill() { _ = p.cmd.Process.Kill() }

// exchange sends an order and returns the next report.
func (p *process) exchange(o *order) (*report, error) {
	if err := p.in.Encode(o); err != nil {
		return nil, err
	}
	r := &report{}
	return r, p.out.Decode(r)
}

// head keeps the start of what a worker prints, where the runtime says why it died.
type head struct{ text []byte }

func (h *head) Write(data []byte) (int, error) {
	const size = 4 << 10
	h.text = append(h.text, data[:min(len(data), size-len(h.text))]...)
	return len(data), nil
}
