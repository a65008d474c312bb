package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"syscall"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Daemon is a server or an agent. After Kill, Start runs it again with the
// same flags and addresses.
type Daemon struct {
	// Process is the latest run.
	*testbed.Process
	Command testbed.Command

	probeAddr string
}

func newDaemon(binary, log string, args []string) *Daemon {
	addr := testbed.FreeAddr()
	return &Daemon{
		Command:   testbed.Command{Path: binary, Args: append([]string{"--probe-listen", addr}, args...), Log: log},
		probeAddr: addr,
	}
}

// Launch starts the process and doesn't wait for it to be ready.
func (d *Daemon) Launch() (err error) {
	d.Process, err = d.Command.Start()
	return err
}

// Start starts the process and waits until /readiness passes.
func (d *Daemon) Start(ctx context.Context) error {
	if err := d.Launch(); err != nil {
		return err
	}
	return d.AwaitReady(ctx)
}

// AwaitReady waits until /readiness passes.
func (d *Daemon) AwaitReady(ctx context.Context) error {
	return d.Await(ctx, func(ctx context.Context) error {
		_, err := d.Probe(ctx, "/readiness")
		return err
	})
}

// Pause freezes the process with its connections open.
func (d *Daemon) Pause() error { return d.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (d *Daemon) Resume() error { return d.Signal(syscall.SIGCONT) }

// Probe returns a page of the probe port. Any status but 200 is an error.
func (d *Daemon) Probe(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+d.probeAddr+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}
