package api

import (
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/version"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// Releases serves flotilla.v1.ReleaseService.
type Releases struct {
	flotillav1.UnimplementedReleaseServiceServer
	Engine   *operation.Engine
	Ledger   *release.Ledger
	Surveyor *survey.Surveyor
	Drafter  *draft.Drafter
	Clusters *cluster.Registry
	Uploads  *access.Uploads
}

// GetVersion returns the server's version.
func (s *Releases) GetVersion(context.Context, *flotillav1.GetVersionRequest) (*flotillav1.GetVersionResponse, error) {
	return &flotillav1.GetVersionResponse{Version: version.String(), GoVersion: runtime.Version()}, nil
}

// UploadContent stores what a later request names by its digest.
func (s *Releases) UploadContent(stream flotillav1.ReleaseService_UploadContentServer) error {
	var data []byte
	for {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if data = append(data, piece.GetData()...); len(data) > chart.MaxArchiveBytes {
			return problem.New(problem.Limit, "the upload is over the limit of %d MiB", chart.MaxArchiveBytes>>20)
		}
	}
	digest, err := s.Ledger.Blobs().Put(stream.Context(), data)
	if err != nil {
		return err
	}
	if err := s.Uploads.Note(stream.Context(), access.Of(stream.Context()), digest); err != nil {
		return err
	}
	return stream.SendAndClose(&flotillav1.UploadContentResponse{Digest: digest})
}

// PreviewRelease runs the planner on a change, and changes nothing.
func (s *Releases) PreviewRelease(ctx context.Context, options *flotillav1.PreviewReleaseRequest) (*flotillav1.PreviewReleaseResponse, error) {
	req, err := s.admit(ctx, options.GetChange())
	if err != nil {
		return nil, err
	}
	target, err := s.Clusters.Connect(ctx, req.Release.GetCluster())
	if err != nil {
		return nil, err
	}
	if err := s.Ledger.Renew(ctx, req.Uploads()...); err != nil {
		return nil, err
	}
	var situation *survey.Situation
	if options.GetIgnoreHistory() {
		situation, err = s.Surveyor.Inspect(ctx, target, req.Release)
	} else {
		_, situation, err = s.Surveyor.SurveyNow(ctx, req.Reading(target), req.Release, req.Purpose())
	}
	if err != nil {
		return nil, err
	}
	return s.Drafter.Preview(ctx, situation, req, options)
}
