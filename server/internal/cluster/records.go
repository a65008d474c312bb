package cluster

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	defaultTokenTTL = 24 * time.Hour
	maxLabels       = 128
)

// Add registers a cluster, or gives one that exists a new join token.
func (r *Registry) Add(ctx context.Context, request *flotillav1.AddClusterRequest) (*flotillav1.AddClusterResponse, error) {
	name, ttl := request.GetName(), defaultTokenTTL
	if request.GetTokenTtl() != nil {
		ttl = request.GetTokenTtl().AsDuration()
	}
	if ttl <= 0 {
		return nil, problem.New(problem.Invalid, "a join token's lifetime must be positive, not %s", ttl)
	}
	text, grant, err := r.newGrant(name, ttl)
	if err != nil {
		return nil, err
	}
	var entry store.Entry[*storev1.Cluster]
	if request.GetReissue() {
		entry, err = r.records.Update(ctx, name, func(record *storev1.Cluster) error {
			record.Grant = grant
			return errors.Join(r.notLocal(record), relabel(record.GetSummary(), request.GetLabels(), nil))
		})
	} else {
		entry, err = r.create(ctx, name, request.GetLabels(), &storev1.Cluster{Grant: grant})
	}
	if err != nil {
		return nil, named(name, err)
	}
	return &flotillav1.AddClusterResponse{Cluster: r.describe(entry.Value), JoinToken: text, TokenExpires: grant.GetExpires()}, nil
}

func (r *Registry) create(ctx context.Context, name string, labels map[string]string, record *storev1.Cluster) (entry store.Entry[*storev1.Cluster], err error) {
	record.Summary = &flotillav1.Cluster{Name: name, Created: timestamppb.Now()}
	if err := errors.Join(jointoken.CheckClusterName(name), relabel(record.GetSummary(), labels, nil)); err != nil {
		return entry, err
	}
	if entry, err = r.records.Create(ctx, name, record); errors.Is(err, store.ErrExists) {
		err = problem.New(problem.Exists, "cluster %s already exists: for a new join token, add --reissue", name)
	}
	return entry, err
}

// List yields the clusters that a selector matches, by name, from after a name.
func (r *Registry) List(ctx context.Context, selector labels.Selector, after string) iter.Seq2[*flotillav1.Cluster, error] {
	return func(yield func(*flotillav1.Cluster, error) bool) {
		for entry, err := range r.records.All(ctx, store.Query{After: after}) {
			if err != nil {
				yield(nil, err)
				return
			}
			if selector.Matches(labels.Set(entry.Value.GetSummary().GetLabels())) && !yield(r.describe(entry.Value), nil) {
				return
			}
		}
	}
}

// Label sets some labels of a cluster, and removes others.
func (r *Registry) Label(ctx context.Context, name string, set map[string]string, remove []string) (*flotillav1.Cluster, error) {
	entry, err := r.records.Update(ctx, name, func(record *storev1.Cluster) error {
		return relabel(record.GetSummary(), set, remove)
	})
	if err != nil {
		return nil, named(name, err)
	}
	return r.describe(entry.Value), nil
}

func relabel(cluster *flotillav1.Cluster, set map[string]string, remove []string) error {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(set[key])...); len(faults) > 0 {
			return problem.New(problem.Invalid, "label %.400q is not valid: %s", key+"="+set[key], strings.Join(faults, "; "))
		}
	}
	for _, key := range remove {
		if _, both := set[key]; both {
			return problem.New(problem.Invalid, "label %q can't be both set and removed", key)
		}
		delete(cluster.GetLabels(), key)
	}
	if cluster.Labels = labels.Merge(cluster.GetLabels(), set); len(cluster.GetLabels()) > maxLabels {
		return problem.New(problem.Limit, "cluster %s would exceed the limit of %d labels", cluster.GetName(), maxLabels)
	}
	return nil
}

// Remove forgets a cluster, which revokes its agent, and ends its session.
func (r *Registry) Remove(ctx context.Context, name string) error {
	for {
		entry, err := r.records.Get(ctx, name)
		if err == nil {
			err = r.notLocal(entry.Value)
		}
		if err == nil {
			// A write that the caller abandoned must still be followed by the revocation.
			err = r.records.Delete(context.WithoutCancel(ctx), entry)
		}
		// An earlier attempt may have deleted the record and yet reported a failure.
		if err == nil || errors.Is(err, store.ErrNotFound) {
			r.revoke(name, nil, removed(name))
			r.tell(name)
		}
		if !errors.Is(err, store.ErrConflict) {
			return named(name, err)
		}
	}
}
