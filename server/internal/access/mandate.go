package access

import (
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/label"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

// Mandate returns the limit that goes with the user's work on a release, or
// fails if the user may not deploy it.
func (r *Rights) Mandate(ref *flotillav1.ReleaseRef) (*storev1.Mandate, error) {
	if err := r.Need(Deployer, ref.GetCluster(), ref.GetNamespace()); err != nil {
		return nil, err
	}
	return &storev1.Mandate{User: r.Name(), Groups: r.user.Groups, Namespaces: r.limit(ref.GetCluster())}, nil
}

// limit returns the namespaces to which the user may deploy in a cluster, or
// none for all. The user must be known to have some.
func (r *Rights) limit(cluster string) (namespaces []string) {
	if r.Role(cluster, confine.Cluster) >= Deployer {
		return nil
	}
	for _, g := range r.grants {
		namespaces = append(namespaces, g.GetNamespaces()...)
	}
	namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	return slices.DeleteFunc(namespaces, func(namespace string) bool { return r.Role(cluster, namespace) < Deployer })
}

// Spans reports whether the user has a role wherever a plan has a release. A
// deployer needs it also in all that those reach.
func (r *Rights) Spans(role flotillav1.Role, footprints []*storev1.Footprint) bool {
	if r.Everywhere(role) {
		return true
	}
	for _, footprint := range footprints {
		namespaces := footprint.GetNamespaces()
		if role >= Deployer {
			namespaces = slices.Concat(namespaces, footprint.GetReach())
		}
		for _, cluster := range footprint.GetClusters() {
			if slices.ContainsFunc(namespaces, func(namespace string) bool { return r.Role(cluster, namespace) < role }) {
				return false
			}
		}
	}
	return len(footprints) > 0
}

// Commission returns the user's mandates for a plan that the user spans as a deployer.
func (r *Rights) Commission(footprints []*storev1.Footprint) *storev1.Commission {
	commission := &storev1.Commission{User: r.Name(), Groups: r.user.Groups}
	same, seen := map[string]*storev1.Footprint{}, map[string]bool{}
	for _, footprint := range footprints {
		for _, cluster := range footprint.GetClusters() {
			namespaces := r.limit(cluster)
			if seen[cluster] || len(namespaces) == 0 {
				continue
			}
			key := strings.Join(namespaces, " ")
			if seen[cluster] = true; same[key] == nil {
				same[key] = &storev1.Footprint{Namespaces: namespaces}
				commission.Limits = append(commission.Limits, same[key])
			}
			same[key].Clusters = append(same[key].Clusters, cluster)
		}
	}
	return commission
}

// Conceal is the check for something that is found by its ID. Given the error of
// looking for it and whether the user may have it, it refuses a user with limits
// in the same words if it is missing as if it is someone else's.
func (r *Rights) Conceal(role flotillav1.Role, kind, id string, err error, allowed func() bool) error {
	if r.Everywhere(role) || err != nil && !problem.Is(err, problem.NotFound) || err == nil && allowed() {
		return err
	}
	return problem.New(problem.PermissionDenied, "permission denied: there is no %s %.80q on all of which %s has the role %s", kind, id, r.Name(), label.Of(role))
}
