package conformance

import (
	"fmt"
	"testing"

	"k8s.io/client-go/rest"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// RunCaller adds to Run, for an implementation that acts as the service account
// of a call's Caller. One that doesn't must not be given releases that name one.
func RunCaller(t *testing.T, cluster module.Cluster, config *rest.Config) {
	t.Run("a service account", func(t *testing.T) { serviceAccount(mt.New(t, cluster, config)) })
}

// serviceAccount shows that every call which has a Caller is made as its account.
func serviceAccount(r *mt.Release) {
	r.Grant("User", r.Account("deployer"), "configmaps")
	caller := &modulev1.Caller{User: "ada", ServiceAccount: "deployer"}
	as := func(cmd *modulev1.Command) *modulev1.Command {
		cmd.Caller = caller
		return cmd
	}
	allowed, forbidden := r.Object(mt.ConfigMap("allowed", "1")), r.Object(mt.Deployment("web", "web", "", ""))
	r.OK(as(r.Upgrade(allowed)))
	r.WantField(allowed, ".data.value", "1")

	r.Fails(as(r.Upgrade(allowed, forbidden)), problem.PermissionDenied, r.Account("deployer"), "cannot get", "Deployment "+r.Namespace+"/web")
	r.Fails(as(r.Command(mt.Hooks("pre-upgrade", mt.Hook(forbidden)))), problem.HookFailed, r.Account("deployer"))
	r.WantGone(forbidden)
	tried, err := r.Cluster.DryRun(r.Context(), as(r.Upgrade(forbidden)))
	r.Check(err)
	r.Mentions(tried.GetProblem().GetMessage(), r.Account("deployer"))
	recorded := r.Fails(as(r.Record(r.Upgrade(r.Object(mt.ConfigMap("allowed", "2"))), 0)), problem.PermissionDenied, r.Account("deployer"), "Secrets")
	r.Want("it wrote without the right to Helm's record", recorded.GetWrote(), "false")

	whole := r.Record(r.Upgrade(allowed, forbidden), 0)
	r.OK(whole)
	status, err := r.Cluster.Status(r.Context(), &modulev1.StatusRequest{Release: r.Ref, Objects: r.Inventory, Caller: caller}, nil)
	r.Check(err)
	r.Mentions(fmt.Sprint(status), "HEALTH_READY", "HEALTH_UNKNOWN", r.Account("deployer"))
	_, err = r.Cluster.Lookup(r.Context(), &modulev1.LookupRequest{Release: r.Ref, ApiVersion: "v1", Kind: "Secret", Namespace: r.Namespace, Caller: caller})
	r.Mentions(fmt.Sprint(err), "permission denied", r.Account("deployer"))
	_, err = r.Cluster.ReadHelmRecord(r.Context(), &modulev1.ReadHelmRecordRequest{Release: r.Ref, Revision: whole.GetRevision().GetNumber(), Caller: caller})
	r.Mentions(fmt.Sprint(err), "permission denied", r.Account("deployer"))
	r.Fails(as(r.Upgrade(allowed)), problem.PermissionDenied, r.Account("deployer"))
	r.WantField(forbidden, ".kind", "Deployment")
}
