package draft

import (
	"fmt"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// Limits on what a request puts into its release's record.
const (
	maxDescription = 4096
	maxLabels      = 256
)

// Request is a change, with the options that its verbs share brought to one place.
type Request struct {
	Change  *flotillav1.Change
	Verb    flotillav1.Verb
	Release *flotillav1.ReleaseRef
	Chart   *flotillav1.ChartInput
	Apply   *flotillav1.ApplyOptions
	Run     *flotillav1.RunOptions
	Record  *flotillav1.RecordOptions
	Submit  *flotillav1.SubmitOptions
	// Planned is set if the request carries out a plan.
	Planned *storev1.Planned
	// Correction is set for a sync that corrects drift.
	Correction *storev1.Correction
	// Gate holds the request to its user's namespaces. See Under.
	Gate *confine.Gate
	// ValuesRead has the other namespaces that the chart's values were read from.
	ValuesRead []string

	crds            flotillav1.CrdPolicy
	createNamespace bool
	undoOnFailure   bool
}

// RequestOf returns the request in a change. Its verb is unspecified if there is none.
func RequestOf(change *flotillav1.Change) Request {
	var req Request
	switch c := change.GetRequest().(type) {
	case *flotillav1.Change_Install:
		r := c.Install
		req = Request{
			Verb: flotillav1.Verb_VERB_INSTALL, Release: r.GetRelease(), Chart: r.GetChart(), Apply: r.GetApply(), Run: r.GetRun(), Record: r.GetRecord(),
			Submit: r.GetSubmit(), crds: r.GetCrds(), createNamespace: r.GetCreateNamespace(), undoOnFailure: r.GetRollbackOnFailure(),
		}
	case *flotillav1.Change_Upgrade:
		r := c.Upgrade
		req = Request{
			Verb: flotillav1.Verb_VERB_UPGRADE, Release: r.GetRelease(), Chart: r.GetChart(), Apply: r.GetApply(), Run: r.GetRun(), Record: r.GetRecord(),
			Submit: r.GetSubmit(), crds: r.GetCrds(), createNamespace: r.GetCreateNamespace(), undoOnFailure: r.GetRollbackOnFailure(),
		}
	case *flotillav1.Change_Rollback:
		r := c.Rollback
		req = Request{Verb: flotillav1.Verb_VERB_ROLLBACK, Release: r.GetRelease(), Apply: r.GetApply(), Run: r.GetRun(), Record: r.GetRecord(), Submit: r.GetSubmit()}
	case *flotillav1.Change_Uninstall:
		r := c.Uninstall
		req = Request{
			Verb: flotillav1.Verb_VERB_UNINSTALL, Release: r.GetRelease(), Run: r.GetRun(), Submit: r.GetSubmit(),
			Record: &flotillav1.RecordOptions{Description: r.GetDescription()},
		}
	case *flotillav1.Change_Test:
		req = Request{Verb: flotillav1.Verb_VERB_TEST, Release: c.Test.GetRelease(), Run: c.Test.GetRun(), Submit: c.Test.GetSubmit()}
	case *flotillav1.Change_Adopt:
		req = Request{Verb: flotillav1.Verb_VERB_ADOPT, Release: c.Adopt.GetRelease(), Submit: c.Adopt.GetSubmit()}
	case *flotillav1.Change_Eject:
		req = Request{Verb: flotillav1.Verb_VERB_EJECT, Release: c.Eject.GetRelease(), Submit: c.Eject.GetSubmit()}
	}
	req.Change = change
	if req.undoOnFailure {
		run := &flotillav1.RunOptions{Wait: true}
		proto.Merge(run, req.Run)
		req.Run = run
	}
	return req
}

// Uploads returns the digests of the content that the request names.
func (r Request) Uploads() []string {
	switch {
	case r.Planned != nil:
		return release.PlannedContent(r.Planned)
	case r.Chart == nil:
		return nil
	case r.Chart.GetPostRendered() == nil:
		return []string{r.Chart.GetDigest()}
	}
	return []string{r.Chart.GetDigest(), r.Chart.GetPostRendered().GetDigest()}
}

// Purpose says how the release is to be surveyed for the request.
func (r Request) Purpose() survey.Purpose {
	switch {
	case r.Change.GetAdopt().GetForce():
		return survey.ToSeize
	case r.Verb == flotillav1.Verb_VERB_ADOPT:
		return survey.ToAdopt
	case r.Verb == flotillav1.Verb_VERB_UNINSTALL:
		return survey.ToUninstall
	}
	return survey.ToChange
}

// Fingerprint is the same for two requests that ask for the same. It leaves out
// post-rendered output, which may differ from one run of a command to the next.
func (r Request) Fingerprint() (string, error) {
	bare := RequestOf(proto.CloneOf(r.Change))
	if bare.Submit != nil {
		proto.Reset(bare.Submit)
	}
	if rendered := bare.Chart.GetPostRendered(); rendered != nil {
		proto.Reset(rendered)
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(bare.Change)
	if err != nil {
		return "", fmt.Errorf("encoding the request: %w", err)
	}
	return digest.Of(data), nil
}

// Check refuses a request that could succeed in no cluster.
func (r Request) Check() error {
	if r.Verb == flotillav1.Verb_VERB_UNSPECIFIED {
		return problem.New(problem.Invalid, "the change holds no request")
	}
	if err := CheckRef(r.Release); err != nil {
		return err
	}
	for _, upload := range r.Uploads() {
		if !digest.Valid(upload) {
			return problem.New(problem.Invalid, "%.80q is not a digest of the form sha256:HEX", upload)
		}
	}
	switch {
	case r.Chart == nil && (r.Verb == flotillav1.Verb_VERB_INSTALL || r.Verb == flotillav1.Verb_VERB_UPGRADE):
		return problem.New(problem.Invalid, "the request names no chart")
	case len(r.Chart.GetValues()) > chart.MaxValuesBytes:
		return problem.New(problem.Limit, "the size of the values is over the limit of %d MiB", chart.MaxValuesBytes>>20)
	case utf8.RuneCountInString(r.Record.GetDescription()) > maxDescription:
		return problem.New(problem.Limit, "the description is over the limit of %d characters", maxDescription)
	case len(r.Record.GetLabels()) > maxLabels:
		return problem.New(problem.Limit, "the labels are over the limit of %d", maxLabels)
	case r.Record.GetHistoryMax() < 0:
		return problem.New(problem.Invalid, "the history limit must not be negative: 0 keeps every revision")
	case r.Change.GetRollback().GetRevision() < 0:
		return problem.New(problem.Invalid, "a revision number must not be negative")
	case r.Run.GetTimeout().AsDuration() < 0:
		return problem.New(problem.Invalid, "the timeout must not be negative")
	}
	if account := r.Run.GetServiceAccount(); account != "" {
		if faults := validation.IsDNS1123Subdomain(account); len(faults) > 0 {
			return problem.New(problem.Invalid, "service account %.80q: %s", account, faults[0])
		}
	}
	if mode := r.Record.GetDrift().GetMode(); flotillav1.DriftMode_name[int32(mode)] == "" {
		return problem.New(problem.Invalid, "the drift mode %d is not known: use off, warn or correct", mode)
	}
	if err := objectdiff.CheckRules(r.Record.GetDrift().GetIgnore()); err != nil {
		return err
	}
	return release.CheckLabels(r.Record.GetLabels())
}

// CheckRef refuses a name that no release can have.
func CheckRef(ref *flotillav1.ReleaseRef) error {
	if ref.GetCluster() == "" {
		return problem.New(problem.Invalid, "the request names no cluster")
	}
	if faults := validation.IsDNS1123Label(ref.GetNamespace()); len(faults) > 0 {
		return problem.New(problem.Invalid, "namespace %.80q: %s", ref.GetNamespace(), faults[0])
	}
	if err := chartutil.ValidateReleaseName(ref.GetName()); err != nil {
		return problem.New(problem.Invalid, "release name %.80q: %w", ref.GetName(), err)
	}
	return nil
}
