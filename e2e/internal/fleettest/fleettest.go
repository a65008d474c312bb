// Package fleettest is how tests use a fleet: one per package, started by
// [Main], with a [Scope] of its own for each test.
//
// A test that kills or pauses a shared part must not call t.Parallel, and must
// leave the fleet online. Go runs such tests while the parallel ones wait.
package fleettest

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// Main is the body of a TestMain: it starts a fleet, stores it in shared, runs
// the tests and returns their status. After a failure the logs are kept.
func Main(m *testing.M, options fleet.Options, shared **fleet.Fleet) (status int) {
	dir, err := os.MkdirTemp("", "flotilla-e2e-")
	if err == nil {
		defer func() {
			if status == 0 {
				_ = os.RemoveAll(dir)
			} else {
				fmt.Fprintln(os.Stderr, "The fleet's logs are in", dir)
			}
		}()
		options.Dir = dir
		*shared, err = fleet.Start(context.Background(), options)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer (*shared).Stop()
	return m.Run()
}

// OnEach runs a subtest on the cluster of each path, or on all clusters if no
// path is given.
func OnEach(t *testing.T, f *fleet.Fleet, test func(*testing.T, *Scope), paths ...fleet.Path) {
	t.Helper()
	if len(paths) == 0 {
		for _, c := range f.Clusters {
			paths = append(paths, c.Path)
		}
	}
	for _, path := range paths {
		t.Run(string(path), func(t *testing.T) { test(t, NewScope(t, f, path)) })
	}
}

// Check ends the test if there is an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check returns nil. Its limit only ends a hung test.
func Eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	_ = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	Check(t, last)
}
