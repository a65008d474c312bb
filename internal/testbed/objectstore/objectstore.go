// Package objectstore starts object stores on loopback: SeaweedFS for S3, and the
// emulators fake-gcs-server, Azurite and swifttest. None is the provider's own
// service. Each has one container, and a credential that is made up at its start.
package objectstore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Container is the bucket or container that every server has.
const Container = "flotilla"

// Server is a running object store.
type Server struct {
	// Flags has the values of the server's flags that reach the container.
	Flags map[string]string
	// Secret names the flag of the credential, and Wrong is a value that is refused.
	Secret, Wrong string
	// Process is nil for Swift, which runs in this one.
	Process *testbed.Process

	dir   string
	stops []func()
}

// Providers returns the values of --blob-store that Start takes.
func Providers() []string { return []string{"s3", "gcs", "azure", "swift"} }

// Start returns once the container exists. ctx bounds only the start.
func Start(ctx context.Context, provider string) (*Server, error) {
	dir, err := os.MkdirTemp("", "flotilla-"+provider+"-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, Flags: map[string]string{"blob-store": provider, "blob-container": Container}}
	start, known := map[string]func(context.Context) error{"s3": s.seaweedFS, "gcs": s.fakeGCS, "azure": s.azurite, "swift": s.swift}[provider]
	if err = errors.New("no such provider"); known {
		err = start(ctx)
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("start the %s server: %w", provider, err)
	}
	return s, nil
}

// Args returns Flags as a command line. A flag that is added after them wins.
func (s *Server) Args(more ...string) []string {
	var args []string
	for name, value := range s.Flags {
		args = append(args, "--"+name+"="+value)
	}
	slices.Sort(args)
	return append(args, more...)
}

// Stop ends the server and removes its data. It may be called again.
func (s *Server) Stop() {
	s.Process.Kill()
	for _, stop := range s.stops {
		stop()
	}
	_ = os.RemoveAll(s.dir)
}

// DialLoopback connects to a loopback IP address, and refuses anything else
// without so much as looking up its name.
func DialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("a test may not dial %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func loopbackClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: DialLoopback, DisableKeepAlives: true}}
}

// run starts a tool, and waits until ready succeeds.
func (s *Server) run(ctx context.Context, tool string, env, args []string, ready func(context.Context) error) error {
	path, err := testbed.Tool(tool)
	if err != nil {
		return err
	}
	if s.Process, err = (testbed.Command{Path: path, Args: args, Env: env, Log: filepath.Join(s.dir, tool+".log")}).Start(); err != nil {
		return err
	}
	return s.Process.Await(ctx, ready)
}

func port(address string) string { return address[strings.LastIndex(address, ":")+1:] }
