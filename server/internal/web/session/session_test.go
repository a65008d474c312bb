package session

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func newStore(t *testing.T) *store.Store {
	s, err := store.Open(t.Context(), store.Config{Driver: store.Memory, DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestAUserPushesOutOnlyTheirOwn(t *testing.T) {
	sessions, soon := Sessions(newStore(t)), time.Now().Add(time.Hour)
	neighbour := "n"
	for indexOf(&storev1.Session{User: neighbour}) != indexOf(&storev1.Session{User: "busy"}) {
		neighbour += "n"
	}
	var secrets []string
	for i, user := range append([]string{neighbour}, slices.Repeat([]string{"busy"}, perUser+2)...) {
		secret, _, err := sessions.Put(t.Context(), user, &storev1.Proof{}, soon.Add(time.Duration(i)))
		if err != nil {
			t.Fatal(err)
		}
		secrets = append(secrets, secret)
	}
	for i, secret := range secrets {
		if _, err := sessions.Get(t.Context(), secret); errors.Is(err, store.ErrNotFound) != (i == 1 || i == 2) {
			t.Errorf("session %d: %v", i, err)
		}
	}
}

func TestSecretsWorkOnceWhereAndWhileTheyShould(t *testing.T) {
	ctx, s := t.Context(), newStore(t)
	tickets, proof := Tickets(s), &storev1.Proof{Authorization: "Bearer the-token"}
	secret, expires, err := tickets.Put(ctx, "ada", proof, time.Now().Add(time.Hour))
	if err != nil || time.Until(expires) > tickets.lifetime {
		t.Fatal(expires, err)
	}
	over, _, _ := tickets.Put(ctx, "ada", proof, time.Now().Add(-time.Second))
	if _, err := tickets.Get(ctx, over); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a ticket outlasts its credential: %v", err)
	}
	if _, err := Sessions(s).Get(ctx, secret); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a ticket serves as a session: %v", err)
	}
	if err := tickets.Tidy(ctx); err != nil {
		t.Fatal(err)
	}
	left, _ := tickets.table.List(ctx, store.Query{})
	if len(left) != 1 || left[0].Key == secret || bytes.Contains(left[0].Value.GetSealed(), []byte("the-token")) {
		t.Errorf("the store has %v", left)
	}

	// Each stands for another replica.
	var taken atomic.Int32
	var takers sync.WaitGroup
	for range 8 {
		takers.Go(func() {
			if got, _ := Tickets(s).Take(ctx, secret); proto.Equal(got, proof) {
				taken.Add(1)
			}
		})
	}
	if takers.Wait(); taken.Load() != 1 {
		t.Errorf("the ticket worked %d times", taken.Load())
	}
}
