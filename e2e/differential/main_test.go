// Package differential_test gives the Helm binary and Flotilla the same command
// lines, each on a real control plane of its own, whose Pods kwok simulates.
// After every command it compares the exit status, the history, the revision
// with its manifest and hooks, the order of hooks in the audit log, and every
// object that either tool has written.
//
// Two variables change the run:
//
//	DIFFERENTIAL_CHARTS  a folder of charts for TestCharts, in place of ours
//	DIFFERENTIAL_VIA     how Flotilla reaches its cluster: grpc (default), nats or local
//
// No test is parallel: all that an audit log holds is put down to the current one.
package differential_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// shared has Flotilla's cluster first, and then Helm's, to which Flotilla releases nothing.
var shared *fleet.Fleet

func TestMain(m *testing.M) {
	via, other := cmp.Or(fleet.Path(os.Getenv("DIFFERENTIAL_VIA")), fleet.GRPC), fleet.Local
	if !slices.Contains(fleet.Paths(), via) {
		fmt.Fprintln(os.Stderr, "DIFFERENTIAL_VIA must be one of", fleet.Paths())
		os.Exit(2)
	}
	if via == other {
		other = fleet.GRPC
	}
	options := fleet.Options{Paths: []fleet.Path{via, other}, ControlPlane: testbed.Options{Workloads: true, Audit: true}}
	os.Exit(fleettest.Main(m, options, &shared))
}
