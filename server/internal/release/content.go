package release

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// Blobs returns where the ledger keeps content.
func (l *Ledger) Blobs() *store.Blobs { return l.blobs }

// Save stores a message and returns its digest, which is "" for an empty one.
func (l *Ledger) Save(ctx context.Context, m proto.Message) (string, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		return "", fmt.Errorf("encoding a %s: %w", proto.MessageName(m).Name(), err)
	}
	if len(data) == 0 {
		return "", nil
	}
	return l.blobs.Put(ctx, data)
}

// Load reverses Save.
func (l *Ledger) Load(ctx context.Context, digest string, into proto.Message) error {
	if digest == "" {
		return nil
	}
	data, err := l.Read(ctx, digest)
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(data, into); err != nil {
		return problem.New(problem.Invalid, "the content %s is not a %s: %w", digest, proto.MessageName(into).Name(), err)
	}
	return nil
}

// Read returns stored content, or problem.ContentMissing.
func (l *Ledger) Read(ctx context.Context, digest string) ([]byte, error) {
	data, err := l.blobs.Get(ctx, digest)
	return data, Missing(err, digest)
}

// Renew keeps content from being collected before a record refers to it, or
// returns problem.ContentMissing.
func (l *Ledger) Renew(ctx context.Context, digests ...string) error {
	for _, digest := range digests {
		if err := l.blobs.Renew(ctx, digest); err != nil {
			return Missing(err, digest)
		}
	}
	return nil
}

// Missing turns the store's "not found" into problem.ContentMissing.
func Missing(err error, digest string) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(problem.ContentMissing, "the server does not have the content %s", digest)
	}
	return err
}

// Inventory returns a history's inventory.
func (l *Ledger) Inventory(ctx context.Context, h *storev1.History) (*modulev1.Inventory, error) {
	inventory := &modulev1.Inventory{}
	return inventory, l.Load(ctx, h.GetInventory(), inventory)
}

// Content returns a revision's content, without its chart's files.
func (l *Ledger) Content(ctx context.Context, revision *storev1.Revision) (*flotillav1.RevisionContent, error) {
	content := &flotillav1.RevisionContent{}
	return content, l.Load(ctx, revision.GetContent(), content)
}

// ChartFiles returns what Content leaves out.
func (l *Ledger) ChartFiles(ctx context.Context, revision *storev1.Revision) ([]byte, error) {
	packed, err := l.Read(ctx, revision.GetChartFiles())
	if err != nil {
		return nil, err
	}
	return helmrecord.UnpackChartFiles(packed)
}
