package daemon

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flotilla-sh/flotilla/pkg/client"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/api"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

func TestWaitingWorkIsDroppedOnlyByWhoMayChangeAllOfItsRelease(t *testing.T) {
	var engine *operation.Engine
	r := newRig(t, func(d *daemon) {
		ledger := release.NewLedger(d.store)
		engine = operation.Start(operation.Parts{Store: d.store, Ledger: ledger, Clusters: d.clusters, Placement: d.clusters, Log: d.log}, d.settings.Releases.Operations)
		d.onStop(engine.Drain)
		flotillav1.RegisterOperationServiceServer(d.grpc, &api.Operations{Engine: engine, Ledger: ledger})
	})
	// No agent joins, so all work waits.
	r.add("edge")
	token, err := r.users.Tokens.Issue(t.Context(), "admin", &flotillav1.CreateTokenRequest{
		Name: "ada", Grants: []*flotillav1.Grant{{Role: access.Deployer, Namespaces: []string{"shop"}}},
	})
	check(t, err)
	asAda, err := client.New(client.Config{Server: r.ports.grpcAddress, CACert: r.authority.PEM(), Token: token.GetText()})
	check(t, err)
	defer asAda.Close()
	admin, ada := &storev1.Mandate{User: "admin"}, &storev1.Mandate{User: "ada", Namespaces: []string{"shop"}}

	for name, reach := range map[string][]string{"narrow": nil, "wide": {"elsewhere"}} {
		ref, wide := &flotillav1.ReleaseRef{Cluster: "edge", Namespace: "shop", Name: name}, reach != nil
		_, err := release.NewLedger(r.store).Update(t.Context(), ref, func(record *storev1.Release) error {
			record.History.Revisions = []*storev1.Revision{{Author: admin, Summary: &flotillav1.Revision{Number: 1, Status: release.Deployed, Reach: reach}}}
			return nil
		})
		check(t, err)
		submit := func(mandate *storev1.Mandate, key string) string {
			req := draft.Request{Release: ref, Submit: &flotillav1.SubmitOptions{IdempotencyKey: key, DeferFor: durationpb.New(time.Hour)}}
			check(t, engine.Accept(t.Context(), mandate, req.Uninstall(false)))
			return operation.IDFor(ref, key)
		}
		wantWaiting := func(what, id string, want bool) {
			found, err := engine.Get(t.Context(), id)
			check(t, err)
			if waits := found.GetFinished() == nil; waits != want {
				t.Errorf("%s: %s is %s", name, what, found.GetState())
			}
		}
		cancel := func(id string) error {
			_, err := asAda.Operations().CancelOperation(t.Context(), &flotillav1.CancelOperationRequest{Id: id})
			return err
		}

		cancelled := submit(admin, "cancelled")
		if err := cancel(cancelled); problem.Is(err, problem.PermissionDenied) != wide {
			t.Errorf("%s: cancelling the admin's: %v", name, err)
		}
		wantWaiting("the admin's, after a cancel,", cancelled, wide)

		admins, first, second := submit(admin, "admin's"), submit(ada, "first"), submit(ada, "second")
		wantWaiting("the admin's, after a newer one,", admins, wide)
		wantWaiting("her own, after a newer one,", first, false)
		check(t, cancel(second))
		wantWaiting("her own, after a cancel,", second, false)
	}
}
