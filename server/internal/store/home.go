package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/digest"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/objects"
)

// ownerKey names the object that says whose a prefix is. It is no content key, so
// the collector passes it by.
const ownerKey = "flotilla-store.json"

// owner is what that object holds. A store's ID is not enough, as a migration
// leaves two stores that have it, each with content of its own.
type owner struct {
	Store string `json:"store"`
	Claim string `json:"claim"`
}

// home is a prefix in an object store, with the store that means to use it.
type home struct {
	*objects.Bucket
	place string
	owner owner
}

// bindContent connects the store to the place of its content. That is chosen for
// good while the store has nothing but its header, so replicas can't disagree.
func (s *Store) bindContent(ctx context.Context, config Config) error {
	return s.attach(ctx, config, true)
}

// findContent is bindContent for a reader: it chooses and writes nothing.
func (s *Store) findContent(ctx context.Context, config Config) error {
	return s.attach(ctx, config, false)
}

func (s *Store) attach(ctx context.Context, config Config, write bool) (err error) {
	if s.algorithm, err = digest.ParseAlgorithm(config.DigestAlgo); err != nil {
		return problem.New(problem.Invalid, "--digest-algo: %w", err)
	}
	if err := config.Objects.Check(); err != nil {
		return err
	}
	var h *home
	if config.Objects.External() {
		bucket, err := objects.Open(ctx, config.Objects)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, bucket.Close)
		h = &home{Bucket: bucket, place: config.Objects.String()}
	}
	for {
		// A conflict is another replica's first start.
		if err := s.settle(ctx, h, write); !errors.Is(err, ErrConflict) {
			if err == nil && h != nil {
				s.content, s.home = h, h
			}
			return err
		}
	}
}

// settle makes the header and the prefix agree, or says why they can't. h is nil
// for inline content. Each is read after what is written after it.
func (s *Store) settle(ctx context.Context, h *home, write bool) error {
	kinds, err := s.records.Kinds(ctx)
	if err != nil {
		return failure(ctx, "be read", err)
	}
	var found *owner
	if h != nil {
		if found, err = h.readOwner(ctx); err != nil {
			return err
		}
	}
	header, version, err := s.readHeader(ctx)
	if err != nil {
		return err
	}
	fresh := write && len(kinds) == 1
	if fresh && header.GetBlobStore() == "" && found == nil {
		header.BlobStore = objects.Inline
		if h != nil {
			header.BlobStore, header.BlobClaim = h.place, strings.ToLower(rand.Text())
		}
		if err := s.writeHeader(ctx, header, version); err != nil {
			return err
		}
	}
	if h == nil {
		return needsNoObjects(header)
	}
	h.owner = owner{Store: header.GetId(), Claim: header.GetBlobClaim()}
	switch {
	case h.owner.Claim == "" && (!fresh || found == nil):
		return problem.New(problem.Storage, "store %s keeps its blobs inline, not in %s: leave out --blob-store, or move them with flotilla-server migrate", header.GetId(), h.place)
	case found == nil && fresh:
		return h.claim(ctx)
	case found == nil:
		return problem.New(problem.Storage, "store %s keeps its blobs in %s, and %s has no %s: correct --blob-store, --blob-container, --blob-prefix and the endpoint, or move them with flotilla-server migrate",
			header.GetId(), header.GetBlobStore(), h.place, ownerKey)
	}
	return h.compare(*found)
}

func needsNoObjects(header *storev1.StoreHeader) error {
	if header.GetBlobClaim() == "" {
		return nil
	}
	return problem.New(problem.Storage, "store %s keeps its blobs in %s, not inline: name that in --blob-store, --blob-container and --blob-prefix, or move them with flotilla-server migrate",
		header.GetId(), header.GetBlobStore())
}

// readOwner returns nil for a prefix that is nobody's.
func (h *home) readOwner(ctx context.Context) (*owner, error) {
	data, err := h.Get(ctx, ownerKey)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, failure(ctx, "be read", err)
	}
	found := &owner{}
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), found) != nil || found.Store == "" {
		return nil, problem.New(problem.Storage, "%s/%s does not name a store: restore that object, or choose another --blob-prefix", h.place, ownerKey)
	}
	return found, nil
}

func (h *home) compare(found owner) error {
	switch {
	case found.Store != h.owner.Store:
		return problem.New(problem.Storage, "%s holds the blobs of store %.64q, and this is store %s: start on that store's records, or choose another --blob-prefix", h.place, found.Store, h.owner.Store)
	case found.Claim != h.owner.Claim:
		return problem.New(problem.Storage, "%s holds the blobs of another copy of store %s, from before or after a migration: choose the --blob-prefix of this copy", h.place, found.Store)
	}
	return nil
}

// claim takes a prefix that is nobody's. Not every service has conditional writes,
// so of two stores that do so at once, the loser may learn it only from confirm.
func (h *home) claim(ctx context.Context) error {
	data, err := json.Marshal(h.owner)
	if err != nil {
		return err
	}
	if err := h.Put(ctx, ownerKey, data); err != nil {
		return failure(ctx, "write", err)
	}
	return h.confirm(ctx)
}

// confirm fails unless the prefix is still this store's.
func (h *home) confirm(ctx context.Context) error {
	found, err := h.readOwner(ctx)
	if err != nil {
		return err
	}
	if found == nil {
		return problem.New(problem.Storage, "%s/%s has been removed: restore that object", h.place, ownerKey)
	}
	return h.compare(*found)
}
