package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

const (
	keptDir = ".demo"
	// Connecting to this socket stops the host. Unlike a process ID, it can't
	// come to mean something else. It is relative, as such paths must be short.
	stopSocket = keptDir + "/stop.sock"
	ready      = "ready"
)

// keep leaves the fleet with a host process, so that make returns and the user
// can go on in the same terminal.
func keep(ctx context.Context) error {
	dir, err := filepath.Abs(keptDir)
	if err != nil {
		return err
	}
	cli, err := fleet.CLI(ctx, dir)
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("an earlier demo is kept in %s: run make demo-stop first", dir)
	} else if err != nil {
		return err
	}

	fmt.Println(introduction)
	if err := startHost(ctx); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := tour(ctx, cli); err != nil {
		return fmt.Errorf("%w\nThe demo is still up, with its logs in %s; make demo-stop removes it", err, dir)
	}
	fmt.Printf(`
The demo is still up. To go on:

  export PATH=%[1]s:"$PATH" FLOTILLA_CONFIG=%[2]s
  flotilla cluster list
  flotilla upgrade shop %[3]s --set greeting=Hello -n shop --cluster %[4]s
  flotilla uninstall shop -n shop --cluster %[4]s

For kubectl or helm, each cluster's kubeconfig is %[5]s/CLUSTER/kubeconfig. The logs are beside them.
To stop and remove it all: make demo-stop
`, shellQuote(filepath.Dir(cli.Path)), shellQuote(fleet.AdminConfig(dir)), chart, fleet.NATS.ClusterName(), keptDir)
	return nil
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// startHost returns when the host has said that it is ready, or why not.
func startHost(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "host") //nolint:noctx // It outlives this process.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	said, err := io.ReadAll(pipe)
	if err == nil && strings.HasSuffix(string(said), ready) {
		return nil
	}
	return errors.Join(fmt.Errorf("the fleet did not start:\n%s", said), err, cmd.Wait())
}

// host owns the fleet's processes until it is signalled or connected to.
func host(ctx context.Context) error {
	dir, err := filepath.Abs(keptDir)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", stopSocket)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	f, err := startFleet(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, ready)
	_ = os.Stderr.Close()

	conn, err := listener.Accept()
	f.Stop()
	if err != nil {
		return err
	}
	return conn.Close()
}

func stop(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", stopSocket)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		fmt.Println("No demo is running.")
	case err != nil:
		return err
	default:
		defer conn.Close()
		// The host hangs up when its processes are gone.
		if _, err := io.Copy(io.Discard, conn); err != nil {
			return err
		}
		fmt.Println("The demo is stopped.")
	}
	return os.RemoveAll(keptDir)
}
