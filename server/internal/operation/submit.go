package operation

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// errAccepted ends an attempt to queue an operation that was queued before.
var errAccepted = errors.New("already accepted")

// IDFor derives an operation's ID, so that a repeated request finds the first.
func IDFor(ref *flotillav1.ReleaseRef, key string) string {
	if key == "" {
		key = rand.Text()
	}
	sum := sha256.Sum256([]byte(release.Key(ref) + "\x00" + key))
	return "op-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))
}

// Submit stores a change as an operation, or finds the one that has its
// idempotency key, and then follows it as Watch does.
func (e *Engine) Submit(ctx context.Context, mandate *storev1.Mandate, change *flotillav1.Change, send func(*flotillav1.OperationUpdate) error) error {
	req := draft.RequestOf(change)
	if err := checkRequest(req); err != nil {
		return err
	}
	id := IDFor(req.Release, req.Submit.GetIdempotencyKey())
	// The feed is joined first, so that the earliest events are in it.
	feed := e.feeds.join(id)
	defer e.feeds.leave(feed)
	if err := e.accept(ctx, id, mandate, req); err != nil {
		return err
	}
	return e.follow(ctx, feed, send)
}

// Accept is Submit for a request that nobody follows yet.
func (e *Engine) Accept(ctx context.Context, mandate *storev1.Mandate, req draft.Request) error {
	if err := checkRequest(req); err != nil {
		return err
	}
	return e.accept(ctx, IDFor(req.Release, req.Submit.GetIdempotencyKey()), mandate, req)
}

func checkRequest(req draft.Request) error {
	if err := req.Check(); err != nil || req.Submit.GetDeferFor() == nil {
		return err
	}
	switch {
	case req.Submit.GetDeferFor().AsDuration() <= 0:
		return problem.New(problem.Invalid, "the time for which to defer a request must be positive")
	case req.Verb == flotillav1.Verb_VERB_TEST, req.Verb == flotillav1.Verb_VERB_ADOPT, req.Verb == flotillav1.Verb_VERB_EJECT:
		return problem.New(problem.Invalid, "only an install, upgrade, rollback or uninstall can be deferred")
	}
	return nil
}

func (e *Engine) accept(ctx context.Context, id string, mandate *storev1.Mandate, req draft.Request) error {
	fingerprint, err := req.Fingerprint()
	if err != nil {
		return err
	}
	// A repeat gets its answer even if the cluster or the uploads have gone since.
	switch _, err := e.Get(ctx, id); {
	case err == nil:
		return e.archive.reserve(ctx, id, req.Release, fingerprint)
	case !problem.Is(err, problem.NotFound):
		return err
	case e.open.Err() != nil:
		return errShuttingDown
	}

	work := &storev1.Work{
		Operation: &flotillav1.Operation{Id: id, Release: req.Release, Verb: req.Verb, State: queued, Actor: mandate.GetUser()},
		Mandate:   mandate,
		Uploads:   req.Uploads(),
		Planned:   req.Planned,
	}
	deferFor := req.Submit.GetDeferFor()
	if deferFor != nil {
		work.Operation.Expires = timestamppb.New(time.Now().Add(deferFor.AsDuration()))
	}
	if err := e.Reachable(ctx, req.Release.GetCluster()); deferFor != nil && problem.Is(err, problem.ClusterOffline) {
		postpone(work)
	} else if err != nil {
		return err
	}
	if err := e.parts.Ledger.Renew(ctx, work.GetUploads()...); err != nil {
		return err
	}
	if work.Change, err = e.parts.Ledger.Save(ctx, req.Change); err != nil {
		return err
	}
	return e.enqueue(ctx, work, fingerprint)
}

// enqueue is the moment at which an operation is accepted.
func (e *Engine) enqueue(ctx context.Context, work *storev1.Work, fingerprint string) error {
	operation := work.GetOperation()
	ref := operation.GetRelease()
	work.Traceparent = tracing.Parent(ctx)
	if err := e.archive.reserve(ctx, operation.GetId(), ref, fingerprint); err != nil {
		return err
	}
	_, err := e.update(ctx, ref, func(record *storev1.Release) error {
		// Read after the release's record, this can't miss one that has just left it.
		stored, err := e.archive.get(ctx, operation.GetId())
		if err != nil {
			return err
		}
		if final(stored) || within(record, operation.GetId()) != nil {
			return errAccepted
		}
		if err := release.Held(record, operation.GetVerb()); err != nil {
			return err
		}
		if work.GetCorrection() != nil && record.GetSuspension() != nil {
			return errNotCorrected
		}
		operation.Accepted, work.Epoch = timestamppb.Now(), e.parts.Store.Epoch()
		record.Queue = append(record.Queue, work)
		if work.GetDeferred() {
			supersede(record, work)
		}
		if len(record.GetQueue()) > e.settings.MaxQueue {
			return problem.New(problem.Limit, "the queue of %s is at its limit of %d operations (the server's --max-queue): wait for some, or cancel them",
				release.Name(ref), e.settings.MaxQueue)
		}
		return nil
	})
	// Even a write that failed may have happened.
	e.summon(ref)
	if errors.Is(err, errAccepted) {
		return nil
	}
	if err == nil {
		logging.For(logging.WithOperation(ctx, operation.GetId()), e.parts.Log).Info("operation accepted", "verb", operation.GetVerb().String(), "release", release.Key(ref), "actor", operation.GetActor())
	}
	return err
}
