package web

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// release is what the tabs of a release's page show. Each fills in its own part.
type release struct {
	Tab    string
	Ref    *flotillav1.ReleaseRef
	Latest *flotillav1.Revision
	// Cluster is nil if it has been removed.
	Cluster *flotillav1.Cluster
	// History has the newest first.
	History []*flotillav1.Revision
	// Fault is why the tab's part is missing.
	Fault *fault

	Status *flotillav1.GetReleaseStatusResponse
	Health health
	Drift  *flotillav1.DriftReport

	From, To   int32
	Comparison present.Comparison

	Operations *flotillav1.ListOperationsResponse
	// Operation is the one that is looked at in full.
	Operation *flotillav1.Operation
}

func refOf(v *visit) *flotillav1.ReleaseRef {
	return &flotillav1.ReleaseRef{Cluster: v.r.PathValue("cluster"), Namespace: v.r.PathValue("namespace"), Name: v.r.PathValue("name")}
}

func releaseLink(ref *flotillav1.ReleaseRef) string {
	return "/releases/" + url.PathEscape(ref.GetCluster()) + "/" + url.PathEscape(ref.GetNamespace()) + "/" + url.PathEscape(ref.GetName())
}

// releaseTab shows what all tabs have, and what fill adds or else its error.
func (s *site) releaseTab(v *visit, tab string, refresh time.Duration, fill func(*release) error) (page, error) {
	r := &release{Tab: tab, Ref: refOf(v)}
	history, err := s.API.Releases().GetReleaseHistory(v.ctx, &flotillav1.GetReleaseHistoryRequest{Release: r.Ref})
	if err != nil {
		return page{}, err
	}
	r.History = history.GetRevisions()
	slices.Reverse(r.History)
	if r.Latest, err = s.flagged(v, r.History[0]); err != nil {
		return page{}, err
	}
	found, err := s.API.Clusters().GetCluster(v.ctx, &flotillav1.GetClusterRequest{Name: r.Ref.GetCluster()})
	if err != nil && !problem.Is(err, problem.ClusterNotFound) {
		return page{}, err
	}
	if isOnline(found.GetCluster()) && isDeployed(r.Latest) {
		r.Health = s.knownHealth(v, r.Latest)
	}
	r.Cluster, r.Fault = found.GetCluster(), faultOf(fill(r))
	return page{template: tab, Title: r.Ref.GetName() + " on " + r.Ref.GetCluster(), Section: "fleet", Refresh: refresh, Data: r}, nil
}

// flagged returns the latest revision with its drift and suspension, which a history leaves out.
func (s *site) flagged(v *visit, latest *flotillav1.Revision) (*flotillav1.Revision, error) {
	ref := refOf(v)
	request := listReleases(ref.GetCluster())
	request.Namespace, request.Filter = ref.GetNamespace(), "^"+regexp.QuoteMeta(ref.GetName())+"$"
	found, err := collect(s.API.ListReleases(v.ctx, request))
	if len(found) == 0 {
		return latest, err
	}
	return found[0], err
}

func (s *site) releaseObjects(v *visit) (page, error) {
	return s.releaseTab(v, "objects", 10*time.Second, func(r *release) (err error) {
		r.Status, err = s.API.Releases().GetReleaseStatus(v.ctx, &flotillav1.GetReleaseStatusRequest{Release: r.Ref})
		if err != nil {
			return err
		}
		if isDeployed(r.Status.GetRevision()) {
			r.Health = healthOf(r.Status)
			s.healths.Add(v.healthKey(r.Status.GetRevision()), r.Health)
		}
		if r.Status.GetRevision().GetDrifted() == nil {
			return nil
		}
		for report, err := range s.API.ListDrift(v.ctx, &flotillav1.ListDriftRequest{Cluster: r.Ref.GetCluster(), Namespace: r.Ref.GetNamespace()}) {
			if err != nil || report.GetRelease().GetName() == r.Ref.GetName() {
				r.Drift = report
				return err
			}
		}
		return nil
	})
}

func (s *site) releaseHistory(v *visit) (page, error) {
	return s.releaseTab(v, "history", 10*time.Second, func(*release) error { return nil })
}

// releaseDiff is not refreshed: revisions don't change, and reading one is audited.
func (s *site) releaseDiff(v *visit) (page, error) {
	return s.releaseTab(v, "diff", 0, func(r *release) (err error) {
		if r.To, err = revisionOf(v, "to", r.Latest); err != nil {
			return err
		}
		earlier := slices.IndexFunc(r.History, func(h *flotillav1.Revision) bool { return h.GetNumber() < r.To })
		if earlier < 0 {
			earlier = len(r.History) - 1
		}
		if r.From, err = revisionOf(v, "from", r.History[earlier]); err != nil || r.From == r.To {
			return err
		}
		var sides [2]*flotillav1.GetReleaseContentResponse
		for i, number := range []int32{r.From, r.To} {
			if sides[i], err = s.API.Releases().GetReleaseContent(v.ctx, &flotillav1.GetReleaseContentRequest{Release: r.Ref, Revision: number}); err != nil {
				return err
			}
		}
		r.Comparison, err = present.Compare(sides[0], sides[1])
		return err
	})
}

func revisionOf(v *visit, name string, otherwise *flotillav1.Revision) (int32, error) {
	if v.Query(name) == "" {
		return otherwise.GetNumber(), nil
	}
	number, err := strconv.ParseInt(v.Query(name), 10, 32)
	if err != nil || number < 1 {
		return 0, problem.New(problem.Invalid, "%.40q is not the number of a revision", v.Query(name))
	}
	return int32(number), nil
}

func (s *site) releaseEvents(v *visit) (page, error) {
	return s.releaseTab(v, "events", 5*time.Second, func(r *release) (err error) {
		r.Operations, err = s.API.Operations().ListOperations(v.ctx, &flotillav1.ListOperationsRequest{Release: r.Ref, PageSize: 25, PageToken: v.Query("page")})
		if err != nil || len(r.Operations.GetOperations()) == 0 {
			return err
		}
		found, err := s.API.Operations().GetOperation(v.ctx, &flotillav1.GetOperationRequest{Id: cmp.Or(v.Query("operation"), r.Operations.GetOperations()[0].GetId())})
		if err == nil && !proto.Equal(found.GetOperation().GetRelease(), r.Ref) {
			return problem.New(problem.NotFound, "operation %s is another release's", found.GetOperation().GetId())
		}
		r.Operation = found.GetOperation()
		return err
	})
}
