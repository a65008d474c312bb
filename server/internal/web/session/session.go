// Package session keeps users' credentials for their browsers, in the store, so
// that every replica knows them. It judges none: each call does that anew.
package session

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// perUser is how many one user may have, so that nobody fills the store with them.
const perUser = 32

// Store holds credentials, each under a secret that it does not keep.
type Store struct {
	table *store.Table[*storev1.Session]
	// lifetime is the longest that one is held.
	lifetime time.Duration
}

// Sessions returns those of signed-in browsers.
func Sessions(s *store.Store) *Store {
	return &Store{store.NewTable[*storev1.Session](s, "session", indexOf), 12 * time.Hour}
}

// Tickets returns what is good for one session. One lasts long enough to read a
// browser's warning about the certificate.
func Tickets(s *store.Store) *Store {
	return &Store{store.NewTable[*storev1.Session](s, "ticket", indexOf), 2 * time.Minute}
}

// indexOf spares reading most of other users' records. An index is not encrypted,
// so it is too short to name anybody.
func indexOf(s *storev1.Session) store.Index {
	sum := sha256.Sum256([]byte(s.GetUser()))
	return store.Index{State: hex.EncodeToString(sum[:1])}
}

// Put returns the secret under which a user's proof is held, and until when. limit
// is when the credential ends, or the zero time.
func (s *Store) Put(ctx context.Context, user string, proof *storev1.Proof, limit time.Time) (secret string, expires time.Time, _ error) {
	if secret, expires = rand.Text(), time.Now().Add(s.lifetime); !limit.IsZero() && limit.Before(expires) {
		expires = limit
	}
	plain, err := proto.Marshal(proof)
	if err == nil {
		err = s.makeRoom(ctx, user)
	}
	if err != nil {
		return "", expires, err
	}
	key, aead := derive(secret)
	_, err = s.table.Create(ctx, key, &storev1.Session{User: user, Expires: timestamppb.New(expires), Sealed: aead.Seal(nil, nil, plain, nil)})
	return secret, expires, err
}

// makeRoom removes those of a user's that would expire first. Calls at once may
// leave too many, which the next removes.
func (s *Store) makeRoom(ctx context.Context, user string) error {
	held, err := s.table.List(ctx, store.Query{Index: indexOf(&storev1.Session{User: user})})
	if err != nil {
		return err
	}
	held = slices.DeleteFunc(held, func(e store.Entry[*storev1.Session]) bool { return e.Value.GetUser() != user })
	slices.SortFunc(held, func(a, b store.Entry[*storev1.Session]) int {
		return a.Value.GetExpires().AsTime().Compare(b.Value.GetExpires().AsTime())
	})
	for _, entry := range held[:max(0, len(held)+1-perUser)] {
		if err := s.table.Delete(ctx, entry); err != nil && !store.LostRace(err) {
			return err
		}
	}
	return nil
}

// Get returns what a secret stands for, or store.ErrNotFound.
func (s *Store) Get(ctx context.Context, secret string) (*storev1.Proof, error) {
	_, proof, err := s.open(ctx, secret)
	return proof, err
}

// Take is Get for the last time. Of several at once, one succeeds.
func (s *Store) Take(ctx context.Context, secret string) (*storev1.Proof, error) {
	entry, proof, err := s.open(ctx, secret)
	if err == nil {
		err = s.table.Delete(ctx, entry)
	}
	if err != nil {
		return nil, err
	}
	return proof, nil
}

func (s *Store) open(ctx context.Context, secret string) (store.Entry[*storev1.Session], *storev1.Proof, error) {
	key, aead := derive(secret)
	entry, err := s.table.Get(ctx, key)
	if err != nil {
		return entry, nil, err
	}
	if expired(entry.Value) {
		return entry, nil, store.ErrNotFound
	}
	plain, err := aead.Open(nil, nil, entry.Value.GetSealed(), nil)
	if err != nil {
		return entry, nil, err
	}
	proof := &storev1.Proof{}
	return entry, proof, proto.Unmarshal(plain, proof)
}

// Tidy removes what has expired.
func (s *Store) Tidy(ctx context.Context) error {
	for entry, err := range s.table.All(ctx, store.Query{}) {
		if err == nil && expired(entry.Value) {
			err = s.table.Delete(ctx, entry)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

func expired(s *storev1.Session) bool { return !time.Now().Before(s.GetExpires().AsTime()) }

// derive returns a record's key and its cipher, neither of which tells the other.
func derive(secret string) (string, cipher.AEAD) {
	name, key := sha256.Sum256([]byte("name "+secret)), sha256.Sum256([]byte("key "+secret))
	// These fail only for a key of another size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return hex.EncodeToString(name[:]), aead
}
