package store

import (
	"context"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/objects"
)

// moveBlobs moves a store's content and leaves its records. The store is whole
// throughout: one write of its header switches from the old place to the new.
func (m *migration) moveBlobs(ctx context.Context) (*Report, error) {
	switch {
	case m.from.Objects.Same(m.config.Objects):
		return nil, problem.New(problem.Invalid, "the target is the source: say what is to differ, with --to-storage, --to-blob-store or another --to- flag")
	case m.options.NewDataKey || m.options.KeepSource || m.from.KeyPlace() != m.config.KeyPlace():
		return nil, problem.New(problem.Invalid, "only the blobs would move, so there is no second store for --new-data-key, --keep-source or another root key: name a new place for the records too")
	}
	if err := m.checkSource(ctx); err != nil {
		return nil, err
	}
	before, err := m.source.fingerprint(ctx)
	if err != nil {
		return nil, err
	}
	m.target.records, m.target.sealer = m.source.records, m.source.sealer
	if !m.keepsClaim() {
		rehome(m.header, m.config, nil)
	}
	m.options.Progress("Copying")
	if err := m.target.takeContent(ctx, m.source.content, m.config, m.header); err != nil {
		return nil, err
	}
	m.options.Progress("Verifying the copy")
	report, err := m.check(ctx, m.options.References, m.faults)
	if err != nil {
		return nil, err
	}
	err = m.handOver(ctx, func(header *storev1.StoreHeader) {
		header.BlobStore, header.BlobClaim = m.header.GetBlobStore(), m.header.GetBlobClaim()
	}, func(ctx context.Context) error {
		after, err := m.source.fingerprint(ctx)
		if err == nil && after != before {
			return problem.New(problem.Storage, "the store was written to meanwhile: stop what uses it, and run this again")
		}
		return err
	})
	if err != nil || m.source.home != nil {
		return report, err
	}
	// Nothing would ever collect these. A prefix is left for its owner to delete.
	if err := deleteContent(ctx, m.source.content); err != nil {
		return nil, problem.New(problem.Storage, "the blobs are now in %s, but some of their inline copies still take up space: %w", m.config.Objects, err)
	}
	return report, nil
}

// takeContent copies content to the blob store that header is to name, and has s use that.
func (s *Store) takeContent(ctx context.Context, from driver.Blobs, config Config, header *storev1.StoreHeader) error {
	if err := s.reserveContent(ctx, config, header); err != nil {
		return err
	}
	return copyContent(ctx, from, s.content, map[string]bool{})
}

// reserveContent is bindContent for a header that is not yet written.
func (s *Store) reserveContent(ctx context.Context, config Config, header *storev1.StoreHeader) error {
	if !config.Objects.External() {
		return nil
	}
	bucket, err := objects.Open(ctx, config.Objects)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, bucket.Close)
	h := &home{Bucket: bucket, place: header.GetBlobStore(), owner: owner{Store: header.GetId(), Claim: header.GetBlobClaim()}}
	s.content = h
	found, err := h.readOwner(ctx)
	if err != nil {
		return err
	}
	if found == nil {
		return h.claim(ctx)
	}
	return h.compare(*found)
}

func deleteContent(ctx context.Context, in driver.Blobs) error {
	return eachContent(ctx, in, map[string]bool{}, func(ctx context.Context, key string) error {
		return failure(ctx, "delete", in.Delete(ctx, key))
	})
}
