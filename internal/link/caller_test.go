package link

import (
	"testing"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestAnOlderAgentIsSentNoServiceAccount(t *testing.T) {
	r := newRig(t, fake{})
	r.honoursCaller = false
	account := &modulev1.Caller{User: "ada", ServiceAccount: "deployer"}

	result, err := r.Update(t.Context(), &modulev1.Command{Caller: account}, nil)
	check(t, err)
	_, lookup := r.Lookup(t.Context(), &modulev1.LookupRequest{Caller: account})
	_, status := r.Status(t.Context(), &modulev1.StatusRequest{Caller: account}, nil)
	_, record := r.ReadHelmRecord(t.Context(), &modulev1.ReadHelmRecordRequest{Caller: account})
	for _, err := range []error{problem.FromProto(result.GetProblem()), lookup, status, record} {
		if !problem.Is(err, problem.PermissionDenied) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	_, err = r.Lookup(t.Context(), &modulev1.LookupRequest{Caller: &modulev1.Caller{User: "ada"}})
	check(t, err)
}
