package store

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	// attendanceKind has a record for each server on a shared store, in place of
	// the data directory's lock. It says nothing about the store, and is never copied.
	attendanceKind     = "store-attendance"
	attendanceInterval = 2 * time.Second
	// missedBeats is how many intervals a record must stand still for its server
	// to be taken for dead. No clocks are compared.
	missedBeats   = 4
	sweepInterval = time.Hour
)

type attendance = Table[*timestamppb.Timestamp]

func (s *Store) attendance() *attendance {
	// Its own view, as the drivers may be wrapped once the store is open.
	view := &Store{records: s.records, sealer: s.sealer}
	return NewTable[*timestamppb.Timestamp](view, attendanceKind, nil)
}

// Wait returns nil when ctx ends, or why the server must stop using the store:
// it was moved, replaced or upgraded by someone else.
func (s *Store) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.lost:
		return err
	}
}

// attend shows that the store is in use, and follows its header, until Close.
func (s *Store) attend(ctx context.Context) error {
	table := s.attendance()
	host, _ := os.Hostname() // It only helps people to find the server.
	name := host + " " + strings.ToLower(rand.Text())
	if _, err := table.Create(ctx, name, timestamppb.Now()); err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var group sync.WaitGroup
	s.closers = append(s.closers, func() error {
		stop()
		group.Wait()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attendanceInterval)
		defer cancel()
		if entry, err := table.Get(ctx, name); err == nil {
			_ = table.Delete(ctx, entry) // One that stays is seen to stand still.
		}
		return nil
	})
	// A migration marks the header and then looks for servers, so one of the two sees the other.
	if err := s.follow(ctx, table.store); err != nil {
		return err
	}
	s.lost = make(chan error, 1)
	group.Go(func() { s.beat(running, table, name) })
	group.Go(func() { s.tidy(running, table) })
	return nil
}

// beat leaves a failure of the backend to the next round.
func (s *Store) beat(ctx context.Context, table *attendance, name string) {
	for clock.Sleep(ctx, attendanceInterval) {
		if err := s.follow(ctx, table.store); err != nil {
			s.lost <- err
			return
		}
		_, err := table.Update(ctx, name, func(seen *timestamppb.Timestamp) error {
			seen.Seconds = time.Now().Unix()
			return nil
		})
		if errors.Is(err, ErrNotFound) {
			_, _ = table.Create(ctx, name, timestamppb.Now())
		}
	}
}

// follow takes up an epoch that another has raised, and says why the store must
// no longer be used, if it can tell.
func (s *Store) follow(ctx context.Context, view *Store) error {
	record, err := view.records.Get(ctx, headerKind, headerKey)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil
	}
	header, err := decodeHeader(record, err)
	if err != nil {
		return err
	}
	if header.GetId() != s.id {
		return problem.New(problem.Storage, "store %s was replaced by store %s while this server ran: start it again", s.id, header.GetId())
	}
	var claim string
	if s.home != nil {
		claim = s.home.owner.Claim
	}
	if header.GetBlobClaim() != claim {
		return problem.New(problem.Storage, "the store's blobs were moved to %s while this server ran: start it on that", header.GetBlobStore())
	}
	s.raising.Lock()
	defer s.raising.Unlock()
	s.epoch.Store(max(s.Epoch(), header.GetEpoch()))
	return usable(header)
}

// tidy removes what crashes have left. A failure leaves it to the next round.
func (s *Store) tidy(ctx context.Context, table *attendance) {
	for more := true; more; more = clock.Sleep(ctx, sweepInterval) {
		if s.sweep != nil {
			_ = s.sweep(ctx, time.Now())
		}
		for entry, err := range table.All(ctx, Query{}) {
			if err == nil && time.Since(entry.Value.AsTime()) > sweepInterval {
				_ = table.Delete(ctx, entry)
			}
		}
	}
}

// checkUnattended fails if a server is running on the store. It needs no key, and
// takes a few seconds if a server ended without closing the store.
func (s *Store) checkUnattended(ctx context.Context, place string) error {
	first, err := s.records.List(ctx, attendanceKind, Query{})
	for beat := 0; err == nil && len(first) > 0 && beat < missedBeats && clock.Sleep(ctx, attendanceInterval); beat++ {
		now, listErr := s.records.List(ctx, attendanceKind, Query{})
		for _, record := range now {
			if !slices.ContainsFunc(first, func(old driver.Record) bool { return old.Version == record.Version }) {
				host, _, _ := strings.Cut(record.Key, " ")
				return problem.New(problem.Storage, "a flotilla-server on %q is using %s: stop every server first", host, place)
			}
		}
		err = listErr
	}
	for _, record := range first {
		if err == nil && ctx.Err() == nil {
			err = s.records.Delete(ctx, attendanceKind, record.Key, record.Version)
		}
		if errors.Is(err, ErrNotFound) {
			err = nil
		}
	}
	return errors.Join(ctx.Err(), failure(ctx, "tell whether it is in use", err))
}
