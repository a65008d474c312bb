package release

import (
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Held returns the refusal of a change to a suspended release, or nil.
func Held(record *storev1.Release, verb flotillav1.Verb) error {
	s := record.GetSuspension()
	if s == nil || verb == flotillav1.Verb_VERB_TEST || verb == flotillav1.Verb_VERB_ADOPT || verb == flotillav1.Verb_VERB_SYNC {
		return nil
	}
	who := strings.TrimSuffix(s.GetActor()+" at "+s.GetSince().AsTime().Format(time.RFC3339)+", because: "+s.GetReason(), ", because: ")
	ref := record.GetRef()
	return problem.New(problem.Suspended, "%s was suspended by %s; to change it, first run: flotilla resume %s -n %s --cluster %s",
		Name(ref), who, ref.GetName(), ref.GetNamespace(), ref.GetCluster())
}

// Stands reports whether the latest revision is still the given one, and deployed.
func Stands(h *storev1.History, baseline *storev1.Baseline) bool {
	latest := Latest(h).GetSummary()
	return latest.GetStatus() == Deployed && !h.GetPurged() && proto.Equal(BaselineOf(latest), baseline)
}

// Drift returns what is known of the latest revision's drift, or nil.
func Drift(record *storev1.Release) *storev1.Drift {
	if Stands(record.GetHistory(), record.GetDrift().GetBaseline()) {
		return record.GetDrift()
	}
	return nil
}

// Flag adds a release's drift and suspension to the summary of its latest revision.
func Flag(record *storev1.Release) {
	if latest := Latest(record.GetHistory()).GetSummary(); latest != nil {
		latest.Drifted, latest.Suspension = Drift(record).GetSummary(), record.GetSuspension()
	}
}
