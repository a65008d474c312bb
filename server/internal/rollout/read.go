package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	pageSize = 100
	// watchGap is the least time between two messages, for each thousand targets.
	watchGap = 100 * time.Millisecond
)

// List returns a page of the visible rollouts, newest first.
func (s *Service) List(ctx context.Context, req *flotillav1.ListRolloutsRequest, visible func(*flotillav1.Rollout) (bool, error)) (*flotillav1.ListRolloutsResponse, error) {
	key := func(r *flotillav1.Rollout) string { return paging.NewestFirst(r.GetStarted().AsTime(), r.GetId()) }
	var all []*flotillav1.Rollout
	for entry, err := range s.records.All(ctx, store.Query{}) {
		if err != nil {
			return nil, err
		}
		if r := entry.Value.GetRollout(); key(r) > req.GetPageToken() {
			r.Targets, all = nil, append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b *flotillav1.Rollout) int { return cmp.Compare(key(a), key(b)) })
	page, size := &flotillav1.ListRolloutsResponse{}, paging.Size(req.GetPageSize(), pageSize)
	for _, r := range all {
		switch ok, err := visible(r); {
		case err != nil:
			return nil, err
		case ok && len(page.GetRollouts()) == size:
			page.NextPageToken = key(page.GetRollouts()[size-1])
			return page, nil
		case ok:
			page.Rollouts = append(page.Rollouts, r)
		}
	}
	return page, nil
}

// Watch sends a rollout, and again when it has changed, until it is at rest.
func (s *Service) Watch(ctx context.Context, id string, send func(*flotillav1.Rollout) error) error {
	for sent := store.Version(""); ; {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		entry, err := s.get(ctx, id)
		if err != nil {
			return err
		}
		r := entry.Value.GetRollout()
		if entry.Version != sent {
			if err := send(r); err != nil || r.GetAtRest() {
				return err
			}
			sent = entry.Version
		}
		gap := time.After(watchGap * time.Duration(1+len(r.GetTargets())/1000))
		select {
		case <-changed:
			<-gap
		case <-time.After(sweepInterval):
		case <-s.ctx.Done():
			return problem.New(problem.Unavailable, "the server is shutting down")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
