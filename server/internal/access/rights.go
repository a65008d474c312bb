package access

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

// Labels returns a cluster's labels, or problem.ClusterNotFound.
type Labels func(ctx context.Context, cluster string) (labels.Set, error)

// Rights answers what one user may do, for the length of one call. It is safe
// for concurrent use. If a cluster's labels can't be read it answers no, and the
// guard fails the call.
type Rights struct {
	user   auth.User
	grants []grant
	read   func(cluster string) (labels.Set, error)
	// consulted is whether the call has asked anything.
	consulted atomic.Bool

	mu sync.Mutex
	// clusters has nil for one that does not exist.
	clusters map[string]labels.Set
	// answers, if it is not nil, gets the role that was found in each place.
	answers map[place]flotillav1.Role
	fault   error
}

// place is a namespace in a cluster or, with somewhere set, the best one there.
type place struct {
	cluster, namespace string
	somewhere          bool
}

func newRights(ctx context.Context, user auth.User, read Labels) *Rights {
	r := &Rights{user: user, clusters: map[string]labels.Set{}, read: func(cluster string) (labels.Set, error) { return read(ctx, cluster) }}
	for _, g := range user.Grants {
		r.grants = append(r.grants, parse(g))
	}
	return r
}

type rightsKey struct{}

// Of returns the rights of the user who makes a call. Outside of one they are none.
func Of(ctx context.Context) *Rights {
	if r, ok := ctx.Value(rightsKey{}).(*Rights); ok {
		return r
	}
	return &Rights{}
}

// Name returns the user's.
func (r *Rights) Name() string { return r.user.Name }

// Grants returns all that the user has, by a token or by bindings.
func (r *Rights) Grants() []*flotillav1.Grant { return r.user.Grants }

// Role returns the user's highest role in a namespace of a cluster. Either may be
// confine.Cluster, for all at once.
func (r *Rights) Role(cluster, namespace string) flotillav1.Role {
	return r.role(place{cluster: cluster, namespace: namespace})
}

// Everywhere reports whether the user has a role on all clusters and namespaces.
func (r *Rights) Everywhere(role flotillav1.Role) bool {
	return r.Role(confine.Cluster, confine.Cluster) >= role
}

// Sees reports whether the user has a role anywhere in a cluster.
func (r *Rights) Sees(cluster *flotillav1.Cluster) bool {
	r.mu.Lock()
	if r.clusters != nil {
		r.clusters[cluster.GetName()] = labels.Merge(cluster.GetLabels(), nil)
	}
	r.mu.Unlock()
	return r.Enter(cluster.GetName()) == nil
}

// Enter fails unless the user has a role somewhere in a cluster. Like every
// refusal here, it is the same whether or not the cluster exists.
func (r *Rights) Enter(cluster string) error {
	if r.role(place{cluster: cluster, somewhere: true}) >= Viewer {
		return nil
	}
	return problem.New(problem.PermissionDenied, "permission denied: %s has no role in a cluster named %.80q: `flotilla access check` shows what it has", r.Name(), cluster)
}

// Views reports whether the user may know of a release.
func (r *Rights) Views(ref *flotillav1.ReleaseRef) bool { return r.Covers(Viewer, ref, nil) }

// Covers reports whether the user has a role in a release's namespace and in all that it reaches.
func (r *Rights) Covers(role flotillav1.Role, ref *flotillav1.ReleaseRef, reach []string) bool {
	lacks := func(namespace string) bool { return r.Role(ref.GetCluster(), namespace) < role }
	return !lacks(ref.GetNamespace()) && !slices.ContainsFunc(reach, lacks)
}

// Need fails unless the user has a role in a namespace of a cluster.
func (r *Rights) Need(role flotillav1.Role, cluster, namespace string) error {
	switch {
	case r.Role(cluster, namespace) >= role:
		return nil
	case cluster == confine.Cluster:
		return r.lacks(role, "on all clusters and namespaces")
	case namespace == confine.Cluster:
		return r.lacks(role, "on the whole of cluster %.80q", cluster)
	}
	return r.lacks(role, "in namespace %.80q of cluster %.80q", namespace, cluster)
}

// NeedReach is Need for a release's namespace and all that it reaches.
func (r *Rights) NeedReach(role flotillav1.Role, ref *flotillav1.ReleaseRef, reach []string) error {
	if err := r.Need(role, ref.GetCluster(), ref.GetNamespace()); err != nil || r.Covers(role, ref, reach) {
		return err
	}
	return r.lacks(role, "wherever release %q has objects or has read data, which is beyond its namespace", ref.GetName())
}

// Manages reports whether the user may give a grant, or take it away.
func (r *Rights) Manages(g *flotillav1.Grant) bool {
	r.consulted.Store(true)
	return slices.ContainsFunc(r.grants, func(mine grant) bool { return mine.GetRole() >= Admin && mine.contains(parse(g)) })
}

func (r *Rights) lacks(role flotillav1.Role, where string, args ...any) error {
	return problem.New(problem.PermissionDenied, "permission denied: %s lacks the role %s "+where+": `flotilla access check` shows what it has",
		append([]any{r.Name(), label.Of(role)}, args...)...)
}

// highest returns the user's highest role anywhere.
func (r *Rights) highest() (role flotillav1.Role) {
	for _, g := range r.grants {
		role = max(role, g.GetRole())
	}
	return role
}

func (r *Rights) role(p place) (role flotillav1.Role) {
	r.consulted.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range r.grants {
		inNamespace := p.somewhere || len(g.GetNamespaces()) == 0 || slices.Contains(g.GetNamespaces(), p.namespace)
		if g.GetRole() > role && inNamespace && r.holds(g, p.cluster) {
			role = g.GetRole()
		}
	}
	if r.answers != nil {
		r.answers[p] = max(r.answers[p], role)
	}
	return role
}

// holds reports whether a grant is for a cluster. No selector matches one that
// does not exist, or "env!=prod" would open the history of every removed cluster.
func (r *Rights) holds(g grant, cluster string) bool {
	switch {
	case len(g.GetClusters()) > 0 && !slices.Contains(g.GetClusters(), cluster):
		return false
	case g.GetClusterSelector() == "":
		return true
	case cluster == confine.Cluster || cluster == "":
		return false
	}
	set, known := r.clusters[cluster]
	if !known {
		found, err := r.read(cluster)
		if err == nil {
			set = labels.Merge(found, nil)
		} else if !problem.Is(err, problem.ClusterNotFound) {
			r.fault = cmp.Or(r.fault, err)
		}
		r.clusters[cluster] = set
	}
	return set != nil && g.selector.Matches(set)
}

// failure returns why an answer may have been wrong.
func (r *Rights) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fault
}
