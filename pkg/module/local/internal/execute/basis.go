package execute

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/compare"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// foretellBasis is a dry run with Compare.basis_only.
func (r *run) foretellBasis(ctx context.Context) error {
	if err := r.survey(ctx, r.entries); err != nil {
		return err
	}
	return r.readBasis(ctx)
}

// checkBasis refuses a planned command whose surveyed objects have changed, unless
// an earlier attempt may have changed them itself.
func (r *run) checkBasis(ctx context.Context) error {
	if r.cmd.GetBasis() == nil || r.resumed {
		return nil
	}
	if err := r.readBasis(ctx); err != nil {
		return err
	}
	return objectdiff.CheckBasis(r.cmd.GetRelease().GetCluster(), r.cmd.GetBasis(), r.basis)
}

func (r *run) readBasis(ctx context.Context) error {
	pairs, err := r.pairs(ctx, r.entries)
	if err != nil {
		return err
	}
	leftovers, err := r.look(ctx, r.unwanted())
	if err != nil {
		return err
	}
	return r.findBasis(pairs, leftovers)
}

// pairs reads the whole of surveyed entries.
func (r *run) pairs(ctx context.Context, entries []*entry) (map[*entry]compare.Pair, error) {
	var addresses []live.Address
	for _, e := range entries {
		if e.Err != nil {
			return nil, e.Err
		}
		if e.Meta != nil {
			addresses = append(addresses, e.at)
		}
	}
	objects, err := compare.Read(ctx, r.Kube, r.Concurrency, addresses)
	if err != nil {
		return nil, err
	}
	pairs := make(map[*entry]compare.Pair, len(entries))
	for _, e := range entries {
		pair, err := r.pair(e.object, objects[e.at])
		if err == nil && pair.Live != nil && e.id.Namespace != "" {
			if _, counted, _ := unstructured.NestedFieldNoCopy(pair.Live.Object, "spec", "replicas"); counted {
				pair.Autoscaled, err = r.autoscaled(ctx, e.id)
			}
		}
		if err != nil {
			return nil, err
		}
		pairs[e] = pair
	}
	return pairs, nil
}

func (r *run) pair(object *modulev1.Object, current *unstructured.Unstructured) (compare.Pair, error) {
	wanted, err := manifest.Decode(object.GetContent().GetData())
	if err != nil {
		return compare.Pair{}, problem.New(problem.Invalid, "%s: %w", object.GetSource(), err)
	}
	ignored, _ := objectdiff.Ignored(r.cmd.GetCompare().GetIgnore(), object.GetRef())
	return compare.Pair{Wanted: wanted.Object, Live: current, Ignored: ignored}, nil
}

func (r *run) findBasis(pairs map[*entry]compare.Pair, leftovers []*leftover) error {
	basis := &modulev1.Basis{}
	for _, e := range r.entries {
		if e.object.GetRef().GetName() == "" {
			continue
		}
		digest, err := pairs[e].Basis()
		if err != nil {
			return err
		}
		basis.Entries = append(basis.Entries, &modulev1.BasisEntry{Ref: live.Ref(e.id), Digest: digest})
	}
	for _, l := range leftovers {
		entry := &modulev1.BasisEntry{Ref: live.Ref(l.id)}
		if l.Meta != nil || l.Err != nil {
			entry.Digest = fmt.Sprint(r.verdict(l).GetAction())
		}
		basis.Entries = append(basis.Entries, entry)
	}
	r.basis = basis
	return nil
}
