package testbed

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Command describes a long-running child process.
type Command struct {
	Path string
	Args []string
	// Env is added to [Environ].
	Env []string
	// Log is the file to which standard output and error are appended.
	Log string

	// user runs the process instead of this one's, unless it is nil.
	user *syscall.Credential
}

// Environ is this process's environment without the variables that could point
// a child at the user's own server or clusters.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "FLOTILLA_") || strings.HasPrefix(variable, "HELM_") || strings.HasPrefix(variable, "KUBE")
	})
}

// Process is a started Command. On Linux it is killed when its parent dies.
type Process struct {
	command Command
	os      *os.Process
	exited  chan struct{}
	err     error
}

// Start starts the process. Starting the same Command again is a restart.
func (c Command) Start() (*Process, error) {
	log, err := os.OpenFile(c.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(c.Path, c.Args...) //nolint:noctx // It outlives the call; Kill ends it.
	cmd.Env = append(Environ(), c.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = childAttributes()
	if c.user != nil {
		// That user may have no way into the working directory.
		cmd.SysProcAttr, cmd.Dir = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{}), "/"
		cmd.SysProcAttr.Credential = c.user
	}

	p := &Process{command: c, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that forked it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.os = cmd.Process
	return p, nil
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.os.Pid }

// Signal sends a signal, such as SIGTERM, SIGSTOP or SIGCONT.
func (p *Process) Signal(signal os.Signal) error { return p.os.Signal(signal) }

// Kill is kill -9, and returns once the process is gone. It does nothing to a
// process that has ended, or to a nil one.
func (p *Process) Kill() {
	if p == nil {
		return
	}
	_ = p.os.Kill()
	<-p.exited
}

// Wait returns when the process or ctx ends. A failure of the process is an
// [*exec.ExitError].
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.exited:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Await polls ready until it returns nil. If the process or ctx ends first, or
// two minutes pass, the error has ready's last one and the end of the log.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	name := filepath.Base(p.command.Path)
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended before it was ready: %w\n%s", name, err, p.LogTail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%w): %w\n%s", name, ctx.Err(), err, p.LogTail())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// LogTail returns the last lines of the log, for a failure's message.
func (p *Process) LogTail() string {
	log, err := os.ReadFile(p.command.Log)
	if err != nil {
		return err.Error()
	}
	lines := strings.SplitAfter(string(log), "\n")
	return "--- end of " + p.command.Log + "\n" + strings.Join(lines[max(0, len(lines)-30):], "")
}
