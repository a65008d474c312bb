package operation

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// stateOpen is the indexed state of an operation's record until it is closed.
const stateOpen = "open"

// archive holds the records by which operations are found once they have left
// their release's record, and by which that record is found until then.
type archive struct {
	byID *store.Table[*storev1.Operation]
	// byTime has a summary of each finished operation, newest first.
	byTime *store.Table[*flotillav1.Operation]
}

func newArchive(s *store.Store) archive {
	return archive{
		byID: store.NewTable(s, "operation", func(o *storev1.Operation) store.Index {
			if final(o.GetOperation()) {
				return store.Index{}
			}
			return store.Index{State: stateOpen}
		}),
		byTime: store.NewTable(s, "operation-log", func(o *flotillav1.Operation) store.Index {
			return store.Index{Cluster: o.GetRelease().GetCluster(), Namespace: o.GetRelease().GetNamespace()}
		}),
	}
}

func notFound(id string) error {
	return problem.New(problem.NotFound, "operation %.80q not found: `flotilla operation list` shows the known ones", id)
}

// summary leaves out what can be large.
func summary(operation *flotillav1.Operation) *flotillav1.Operation {
	brief := proto.CloneOf(operation)
	brief.Objects, brief.Notes = nil, ""
	return brief
}

// get returns a finished operation, or only the ID and release of any other.
func (a archive) get(ctx context.Context, id string) (*flotillav1.Operation, error) {
	entry, err := a.byID.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, notFound(id)
	}
	return entry.Value.GetOperation(), err
}

// reserve ties an ID to a request for good, and refuses any other request under it.
func (a archive) reserve(ctx context.Context, id string, ref *flotillav1.ReleaseRef, fingerprint string) error {
	entry, err := a.byID.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		operation := &flotillav1.Operation{Id: id, Release: ref, Accepted: timestamppb.Now()}
		if entry, err = a.byID.Create(ctx, id, &storev1.Operation{Operation: operation, Request: fingerprint}); errors.Is(err, store.ErrExists) {
			entry, err = a.byID.Get(ctx, id)
		}
	}
	if err == nil && entry.Value.GetRequest() != fingerprint {
		return problem.New(problem.Exists, "the idempotency key was used for a different request, as operation %s: use a new key", id)
	}
	return err
}

// close stores a finished operation. It may be repeated.
func (a archive) close(ctx context.Context, operation *flotillav1.Operation) error {
	id := operation.GetId()
	_, err := a.byTime.Create(ctx, paging.NewestFirst(operation.GetAccepted().AsTime(), id), summary(operation))
	if err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	_, err = a.byID.Update(ctx, id, func(record *storev1.Operation) error {
		record.Operation = operation
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		_, err = a.byID.Create(ctx, id, &storev1.Operation{Operation: operation})
	}
	return err
}
