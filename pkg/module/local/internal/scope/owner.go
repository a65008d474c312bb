package scope

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// standing is what the cluster says of a release.
type standing int

const (
	absent standing = iota
	inside
	outside
)

// Selects reports whether a release's labels are in scope.
func (s *Scope) Selects(set map[string]string) bool {
	return s.selector == nil || s.selector.Matches(labels.Set(set))
}

// Release refuses a release that is out of scope as the cluster has it.
func (s *Scope) Release(ctx context.Context, release *flotillav1.ReleaseRef) error {
	if err := s.Namespace(release.GetNamespace(), describe(release)); err != nil || s.selector == nil {
		return err
	}
	found, err := s.standing(ctx, release)
	if found == outside {
		return denied("%s exists with labels outside the agent's --release-selector %q: use the cluster name of the agent that has it, or another release name", describe(release), s.selector)
	}
	return err
}

// standing believes Helm's newest record, which all agents of a cluster see, and
// without one the journal, which those in one namespace share.
func (s *Scope) standing(ctx context.Context, release *flotillav1.ReleaseRef) (standing, error) {
	set, exists, err := records.Store{Kube: s.kube}.Labels(ctx, release)
	if err == nil && !exists {
		var j *modulev1.Journal
		j, err = s.journals.Read(ctx, release)
		set, exists = j.GetLabels(), j.GetRevision() > 0 || j.GetProgress() != nil
	}
	switch {
	case err != nil || !exists:
		return absent, err
	case s.Selects(set):
		return inside, nil
	default:
		return outside, nil
	}
}

// Stamp returns the annotations that tell other agents whose a command's objects
// are, even while the release has no record. There are none without a selector.
func (s *Scope) Stamp(cmd *modulev1.Command) map[string]string {
	if s.selector == nil {
		return nil
	}
	return map[string]string{journal.LabelsAnnotation: labels.Set(cmd.GetRevision().GetLabels()).String()}
}

// Stamped refuses an object whose stamp is another scope's. It may be nil.
func (s *Scope) Stamped(id manifest.ID, annotations map[string]string) error {
	text, stamped := annotations[journal.LabelsAnnotation]
	if s.selector == nil || !stamped {
		return nil
	}
	if set, err := labels.ConvertSelectorToLabelsMap(text); err != nil || !s.Selects(set) {
		return s.foreign(id)
	}
	return nil
}

func (s *Scope) foreign(id manifest.ID) error {
	return denied("%s belongs to a release outside the agent's --release-selector %q, and no flag takes it from there: use another name", id, s.selector)
}

// bookkeeping refuses the Secrets that say whose a release is, or who an agent is.
func (s *Scope) bookkeeping(id manifest.ID) error {
	begins := func(prefix string) bool { return strings.HasPrefix(id.Name, prefix) }
	if s.selector != nil && id.Group == "" && id.Kind == "Secret" && slices.ContainsFunc([]string{records.Prefix, journal.Prefix, "flotilla-agent-"}, begins) {
		return denied("%s is named like the Secrets of Helm and of agents, which --release-selector keeps from releases: use another name", id)
	}
	return nil
}

// judge decides on live objects for one call, and asks about each owner once.
type judge struct {
	*Scope
	release *flotillav1.ReleaseRef
	owners  map[types.NamespacedName]standing
}

func (s *Scope) judge(release *flotillav1.ReleaseRef) judge {
	return judge{s, release, map[types.NamespacedName]standing{}}
}

// object refuses one that is another scope's. An owner that has left no trace may
// be any agent's, so only the release of that name gets the benefit of the doubt.
func (j judge) object(ctx context.Context, id manifest.ID, object metav1.Object) error {
	owner := manifest.Owner(object)
	if err := j.Stamped(id, object.GetAnnotations()); err != nil || owner == nil || j.selector == nil {
		return err
	}
	name := types.NamespacedName{Namespace: owner.GetNamespace(), Name: owner.GetName()}
	found, known := j.owners[name]
	if !known {
		var err error
		if name.Namespace == "" || j.Namespace(name.Namespace, "") != nil {
			found = outside
		} else if found, err = j.standing(ctx, owner); problem.Is(err, problem.Invalid) {
			found = outside
		} else if err != nil {
			return err
		}
		j.owners[name] = found
	}
	_, stamped := object.GetAnnotations()[journal.LabelsAnnotation]
	if found == outside || found == absent && !stamped && !manifest.OwnedBy(object, j.release) {
		return j.foreign(id)
	}
	return nil
}
