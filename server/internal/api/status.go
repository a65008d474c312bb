package api

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// GetReleaseStatus returns a revision and the live state of its objects.
func (s *Releases) GetReleaseStatus(ctx context.Context, req *flotillav1.GetReleaseStatusRequest) (*flotillav1.GetReleaseStatusResponse, error) {
	v, revision, content, err := s.revision(ctx, req.GetRelease(), req.GetRevision(), statusPatience)
	if err != nil {
		return nil, err
	}
	release.Flag(v.record)
	status := &flotillav1.GetReleaseStatusResponse{Revision: revision.GetSummary(), Notes: content.GetNotes(), Operations: operation.Unfinished(v.record)}
	if err = v.trouble; v.situation != nil {
		if err != nil {
			status.Warnings = append(status.Warnings, problem.ToProto(err).GetMessage())
		}
		err = s.observe(ctx, req, content, v, status)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = problem.New(problem.Unavailable, "cluster %s did not answer within %s", req.GetRelease().GetCluster(), statusPatience)
	}
	if err != nil {
		// A cluster that has been removed has no such time.
		known, _ := s.Clusters.Get(ctx, req.GetRelease().GetCluster())
		status.Observed = known.GetLastSeen()
	}

	rights, fault := access.Of(ctx), problem.ToProto(err)
	reads := rights.Covers(access.Deployer, req.GetRelease(), confine.Reach(revision))
	if !reads {
		fault, status.Notes = withholdProblem(fault), ""
		if len(status.GetWarnings()) > 0 {
			status.Warnings = []string{"the release has warnings: " + withheld}
		}
	}
	status.UnobservedBecause = fault.GetMessage()
	withholdRevision(rights, status.GetRevision())
	for i, unfinished := range status.GetOperations() {
		status.Operations[i] = shown(rights, unfinished)
	}
	for _, object := range status.GetObjects() {
		if !reads || roleOn(rights, req.GetRelease(), object.GetRef()) < access.Deployer {
			withholdStatus(object)
		}
	}
	return status, nil
}

// observe asks the cluster about those of a revision's objects that the caller may see.
func (s *Releases) observe(ctx context.Context, req *flotillav1.GetReleaseStatusRequest, content *flotillav1.RevisionContent, v *view, status *flotillav1.GetReleaseStatusResponse) error {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	ref, capabilities := req.GetRelease(), v.situation.Inspection.GetCapabilities()
	objects, err := plan.Listed(content.GetManifest(), ref, capabilities)
	if err != nil {
		return err
	}
	rights, scopes, all := access.Of(ctx), confine.ScopesOf(capabilities), len(objects.GetItems())
	objects.Items = slices.DeleteFunc(objects.GetItems(), func(item *modulev1.Item) bool {
		return rights.Role(ref.GetCluster(), scopes.Home(item.GetRef())) < access.Viewer
	})
	if len(objects.GetItems()) < all {
		status.Warnings = append(status.Warnings, "objects in namespaces where you have no role, or in none, are left out")
	}
	target, err := s.Clusters.Connect(ctx, ref.GetCluster())
	if err != nil {
		return err
	}
	user := auth.CallingUser(ctx)
	caller := &modulev1.Caller{User: user.Name, Groups: user.Groups, ServiceAccount: release.Latest(v.record.GetHistory()).GetSummary().GetServiceAccount()}
	live, err := target.Status(ctx, &modulev1.StatusRequest{Release: ref, Objects: objects, FullObjects: req.GetFullObjects(), Caller: caller}, func(event *flotillav1.Event) {
		if warning := event.GetWarning(); warning != "" {
			status.Warnings = append(status.Warnings, warning)
		}
	})
	status.Objects, status.Observed = live.GetObjects(), timestamppb.Now()
	return err
}
