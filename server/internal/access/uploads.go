package access

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// receiptLifetime is how long a user need not upload the same content again.
const receiptLifetime = 30 * 24 * time.Hour

// Uploads remembers who has uploaded what. Charts share their store with
// manifests and values, so knowing a digest must not be enough to use its
// content, or to learn that it is there. A user who may read everything needs no receipt.
type Uploads struct {
	receipts *store.Table[*timestamppb.Timestamp]
}

// NewUploads returns the receipts in a store.
func NewUploads(s *store.Store) *Uploads {
	return &Uploads{receipts: store.NewTable[*timestamppb.Timestamp](s, "upload", nil)}
}

func receiptKey(by *Rights, sum string) string { return digest.Of([]byte(by.Name() + "\x00" + sum)) }

// Note gives a user the receipt for content that it has sent in full.
func (u *Uploads) Note(ctx context.Context, by *Rights, sum string) error {
	if by.Everywhere(Deployer) {
		return nil
	}
	if _, err := u.receipts.Create(ctx, receiptKey(by, sum), timestamppb.Now()); !errors.Is(err, store.ErrExists) {
		return err
	}
	return nil
}

// Check fails, just as if the server lacked it, for content that the user has not uploaded.
func (u *Uploads) Check(ctx context.Context, by *Rights, digests ...string) error {
	if by.Everywhere(Deployer) {
		return nil
	}
	for _, sum := range digests {
		if !digest.Valid(sum) {
			return problem.New(problem.Invalid, "%.80q is not a digest of the form sha256:HEX", sum)
		}
		if _, err := u.receipts.Get(ctx, receiptKey(by, sum)); err != nil {
			return release.Missing(err, sum)
		}
	}
	return nil
}

// Tidy removes old receipts.
func (u *Uploads) Tidy(ctx context.Context) error {
	for entry, err := range u.receipts.All(ctx, store.Query{}) {
		if err == nil && time.Since(entry.Value.AsTime()) > receiptLifetime {
			err = u.receipts.Delete(ctx, entry)
		}
		if err != nil && !store.LostRace(err) {
			return err
		}
	}
	return nil
}
