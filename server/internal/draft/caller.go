package draft

import (
	"context"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// Caller returns whom a module is to act as, for a release with this history.
func (r Request) Caller(h *storev1.History) *modulev1.Caller {
	return r.caller(release.Latest(h).GetSummary().GetServiceAccount())
}

// caller is Caller for a release that has this service account so far.
func (r Request) caller(account string) *modulev1.Caller {
	if r.Run != nil && r.Run.ServiceAccount != nil {
		account = r.Run.GetServiceAccount()
	}
	return confine.Caller(r.Gate.Mandate(), account)
}

// Reading returns the cluster for the request's survey. By itself a survey reads
// Helm's records as the latest revision's author, whose rights are not the user's.
func (r Request) Reading(cluster module.Reader) module.Reader {
	if r.Verb == flotillav1.Verb_VERB_SYNC {
		return cluster
	}
	return recordReader{Reader: cluster, request: r}
}

type recordReader struct {
	module.Reader
	request Request
}

func (r recordReader) ReadHelmRecord(ctx context.Context, req *modulev1.ReadHelmRecordRequest) (*modulev1.StoredHelmRecord, error) {
	req.Caller = r.request.caller(req.GetCaller().GetServiceAccount())
	return r.Reader.ReadHelmRecord(ctx, req)
}
