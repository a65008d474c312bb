// Package module defines how the server acts on a cluster. The local
// implementation talks to Kubernetes; the remote one sends the same calls to an
// agent, which hands them to the local one.
package module

import (
	"cmp"
	"context"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Events receives progress. It is never called concurrently, nor after the call
// that it was given to has returned, and it must not block.
type Events func(*flotillav1.Event)

// ReleaseModule carries out commands in one cluster.
//
// A command that ran to an end, good or bad, returns a Result and no error. An
// error means that the outcome is not known, and the command is to be sent
// again; ending ctx has that effect, and cancels nothing for good. The
// exception is problem.Superseded: the cluster has seen a higher fence.
type ReleaseModule interface {
	// Create carries out an install.
	Create(ctx context.Context, cmd *modulev1.Command, events Events) (*modulev1.Result, error)
	// Update carries out an upgrade, a repair or an eject.
	Update(ctx context.Context, cmd *modulev1.Command, events Events) (*modulev1.Result, error)
	// Rollback carries out a rollback.
	Rollback(ctx context.Context, cmd *modulev1.Command, events Events) (*modulev1.Result, error)
	// Delete carries out an uninstall.
	Delete(ctx context.Context, cmd *modulev1.Command, events Events) (*modulev1.Result, error)
	// Test runs a release's tests.
	Test(ctx context.Context, cmd *modulev1.Command, events Events) (*modulev1.Result, error)
	// Status reads the live state of objects, and sends a warning for anything
	// related to them that it can't read.
	Status(ctx context.Context, req *modulev1.StatusRequest, events Events) (*modulev1.StatusResult, error)
}

// Reader answers the questions of planning. It writes nothing. A call that may
// succeed if repeated fails with problem.Unavailable.
type Reader interface {
	// Inspect returns the current state of the cluster and of a release in it.
	Inspect(ctx context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error)
	// Lookup answers the template function of that name.
	Lookup(ctx context.Context, req *modulev1.LookupRequest) (*modulev1.LookupResult, error)
	// DryRun makes a command's checks and says what it would do to each object.
	// It ignores the fence.
	DryRun(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error)
	// ReadHelmRecord returns one of Helm's records, or problem.NotFound.
	ReadHelmRecord(ctx context.Context, req *modulev1.ReadHelmRecordRequest) (*modulev1.StoredHelmRecord, error)
	// WatchMarks sends the complete marks, and then those that change, until
	// ctx ends or the watch fails. It always returns an error. Like Events,
	// send is called in turn and must not block.
	WatchMarks(ctx context.Context, req *modulev1.MarksRequest, send func(*modulev1.Marks)) error
}

// Cluster is all that the server can ask of one cluster.
type Cluster interface {
	ReleaseModule
	Reader
}

// CompareFences returns -1, 0 or 1 as a is older than, the same as or newer than b.
func CompareFences(a, b *modulev1.Fence) int {
	return cmp.Or(cmp.Compare(a.GetEpoch(), b.GetEpoch()), cmp.Compare(a.GetCounter(), b.GetCounter()))
}
