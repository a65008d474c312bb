package render

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/chart"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	// shareFor is brief, as it serves one change to many clusters, and outputs hold secrets.
	shareFor    = 10 * time.Second
	sharedBytes = 32 << 20
)

// Sharing renders once for the clusters that have the same inputs, if the output
// follows from those alone. It is safe for concurrent use.
type Sharing struct {
	pool     *Pool
	lifetime time.Duration

	mu     sync.Mutex
	shares map[[sha256.Size]byte]*share
	size   int
}

// share is one cluster's render, on offer to others.
type share struct {
	// decided is closed once out is set, or is known to stay nil.
	decided chan struct{}
	out     *chart.Output
	// takers each take it once: a cluster that asks again is making another change,
	// or finding out whether two renders agree.
	takers map[string]bool
}

// NewSharing returns a Sharing that renders in a pool.
func NewSharing(pool *Pool) *Sharing {
	return &Sharing{pool: pool, lifetime: shareFor, shares: map[[sha256.Size]byte]*share{}}
}

// Render is Pool.Render.
func (s *Sharing) Render(ctx context.Context, in chart.Input, archive func(context.Context) ([]byte, error), lookup chart.Lookup) (*chart.Output, error) {
	key, ok := keyOf(in, lookup != nil)
	if !ok {
		return s.pool.Render(ctx, in, archive, lookup)
	}
	offer, first := s.join(key, in.Release.GetCluster())
	if !first {
		select {
		case <-offer.decided:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if offer.out == nil {
			return s.pool.Render(ctx, in, archive, lookup)
		}
		return copyOf(offer.out), nil
	}

	var once sync.Once
	decide := func(out *chart.Output) {
		once.Do(func() {
			offer.out = out
			close(offer.decided)
			s.keep(key, offer)
		})
	}
	defer decide(nil)
	if ask := lookup; ask != nil {
		// No cluster waits for another's answers.
		lookup = func(ctx context.Context, request *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
			decide(nil)
			return ask(ctx, request)
		}
	}
	out, err := s.pool.Render(ctx, in, archive, lookup)
	if err == nil && out.Repeatable {
		decide(copyOf(out))
	}
	return out, err
}

// keyOf digests all of an input but its cluster's name, which no template sees.
// Capabilities count in full, as their digest is only their cluster's word.
func keyOf(in chart.Input, withLookup bool) (key [sha256.Size]byte, ok bool) {
	if in.Chart.GetDigest() == "" || in.PostRendered != nil {
		return key, false
	}
	in.Release = &flotillav1.ReleaseRef{Namespace: in.Release.GetNamespace(), Name: in.Release.GetName()}
	sum := sha256.New()
	err := json.NewEncoder(sum).Encode(struct {
		In         chart.Input
		WithLookup bool
	}{in, withLookup})
	return [sha256.Size]byte(sum.Sum(nil)), err == nil
}

// join returns the offer under a key, and whether the caller is to render it.
func (s *Sharing) join(key [sha256.Size]byte, cluster string) (offer *share, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offer = s.shares[key]
	if first = offer == nil || offer.takers[cluster]; first {
		offer = &share{decided: make(chan struct{}), takers: map[string]bool{}}
		s.shares[key] = offer
	}
	offer.takers[cluster] = true
	return offer, first
}

// keep leaves a decided offer open for a while, if there is room.
func (s *Sharing) keep(key [sha256.Size]byte, offer *share) {
	size := sizeOf(offer.out)
	withdraw := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.size -= size; s.shares[key] == offer {
			delete(s.shares, key)
		}
	}
	s.mu.Lock()
	s.size += size
	full := s.size > sharedBytes
	s.mu.Unlock()
	if full {
		withdraw()
	} else {
		time.AfterFunc(s.lifetime, withdraw)
	}
}

func sizeOf(out *chart.Output) int {
	const overhead = 1 << 10
	if out == nil {
		return overhead
	}
	size := overhead + proto.Size(out.Content) + proto.Size(out.Files) + len(out.PackedFiles)
	for _, crd := range out.CRDs {
		size += proto.Size(crd)
	}
	return size
}

// copyOf copies the parts of an output that its receiver may change.
func copyOf(out *chart.Output) *chart.Output {
	own := *out
	own.Summary, own.Content, own.Files = proto.CloneOf(out.Summary), proto.CloneOf(out.Content), proto.CloneOf(out.Files)
	own.CRDs, own.CRDKinds, own.Warnings = slices.Clip(out.CRDs), slices.Clip(out.CRDKinds), slices.Clip(out.Warnings)
	return &own
}
