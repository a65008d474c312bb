package survey

import (
	"context"
	"crypto/rand"

	"google.golang.org/protobuf/proto"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// Snapshot lets a cluster answer for many releases from reads that it has made
// since the Snapshot was. With the zero value, it reads afresh for each.
type Snapshot string

// NewSnapshot is for work that looks at some releases in each cluster, and changes none.
func NewSnapshot(releases int) Snapshot {
	if releases < 2 {
		return ""
	}
	return Snapshot(rand.Text())
}

// SurveyIn is SurveyNow within a snapshot, as are its situation's dry runs. The
// snapshot may be older than the record, so it is believed only if they agree.
func (s *Surveyor) SurveyIn(ctx context.Context, snapshot Snapshot, cluster module.Reader, ref *flotillav1.ReleaseRef, purpose Purpose) (release.Entry, *Situation, error) {
	if snapshot != "" {
		entry, found, err := s.SurveyNow(ctx, snapshotReader{cluster, string(snapshot)}, ref, purpose)
		if found == nil || err == nil && !found.Moved && found.Doubt == nil && proto.Equal(found.History, entry.Value.GetHistory()) {
			return entry, found, err
		}
	}
	return s.SurveyNow(ctx, cluster, ref, purpose)
}

type snapshotReader struct {
	module.Reader
	id string
}

func (r snapshotReader) Inspect(ctx context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	req.Snapshot = r.id
	return r.Reader.Inspect(ctx, req)
}

func (r snapshotReader) DryRun(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
	if compare := cmd.GetCompare(); compare != nil {
		compare.Snapshot = r.id
	}
	return r.Reader.DryRun(ctx, cmd)
}
