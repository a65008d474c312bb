package local_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The modules here have an administrator's rights, so only their scopes hold them.

func limit(r *mt.Release, home string, scope *flotillav1.AgentScope) {
	r.Helper()
	m, err := local.New(cluster.Config, local.Options{Namespace: home, Scope: scope})
	r.Check(err)
	r.Cluster = m
}

func denied(r *mt.Release, err error, parts ...string) {
	r.Helper()
	r.Want(fmt.Sprint("the reason of ", err), problem.ReasonOf(err), "REASON_PERMISSION_DENIED")
	r.Mentions(err.Error(), append(parts, "permission denied")...)
}

// refuses checks a command and its dry run, and that nothing was written.
func refuses(r *mt.Release, cmd *modulev1.Command, flag string) {
	r.Helper()
	tried, err := r.Cluster.DryRun(r.Context(), cmd)
	r.Check(err)
	denied(r, problem.FromProto(tried.GetProblem()), flag)
	inventory := r.Inventory
	r.Want("it wrote", r.Fails(cmd, problem.PermissionDenied, "permission denied", flag).GetWrote(), "false")
	r.Inventory = inventory
}

func look(r *mt.Release, kind, namespace, name string) (string, error) {
	found, err := r.Cluster.Lookup(r.Context(), &modulev1.LookupRequest{Release: r.Ref, ApiVersion: "v1", Kind: kind, Namespace: namespace, Name: name})
	return string(found.GetJson()), err
}

// marked returns the first complete marks, as "NAMESPACE/NAME".
func marked(r *mt.Release, namespace string) (names []string) {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	_ = r.Cluster.WatchMarks(ctx, &modulev1.MarksRequest{Namespace: namespace}, func(marks *modulev1.Marks) {
		for _, mark := range marks.GetMarks() {
			names = append(names, mark.GetNamespace()+"/"+mark.GetName())
		}
		stop()
	})
	return names
}

func itemOf(o *modulev1.Object) *modulev1.Item {
	return &modulev1.Item{Ref: o.GetRef(), Version: o.GetVersion()}
}

func restartOf(o *modulev1.Object) *modulev1.Step {
	return &modulev1.Step{Work: &modulev1.Step_Restart{Restart: &modulev1.Restart{Workloads: []*flotillav1.ObjectRef{o.GetRef()}}}}
}

func TestNoCommandLeavesTheNamespaces(t *testing.T) {
	r := newRelease(t)
	other := mt.New(t, r.Cluster, cluster.Config)
	limit(r, "", &flotillav1.AgentScope{Namespaces: []string{r.Namespace}})
	first, outside := r.Object(mt.ConfigMap("first", "1")), other.Unclaimed(mt.ConfigMap("outside", "1"))
	disguised := proto.CloneOf(outside)
	disguised.Ref.Namespace = r.Namespace
	role := r.Object("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + r.Namespace + "}}")
	crd := r.Unclaimed(r.CRD("size", "v1"))

	for _, step := range []*modulev1.Step{
		mt.Apply(outside), mt.Apply(disguised), mt.Apply(role), mt.Apply(crd), mt.Prune(itemOf(outside)), mt.Prune(itemOf(role)), restartOf(outside),
		mt.Hooks("post-install", mt.Hook(outside)), mt.CRDs(&modulev1.InstallCrds{Create: []*modulev1.Object{outside}}),
		mt.CRDs(&modulev1.InstallCrds{Create: []*modulev1.Object{crd}}), mt.CRDs(&modulev1.InstallCrds{Create: []*modulev1.Object{crd}, Upgrade: true}),
	} {
		refuses(r, r.Command(mt.Apply(first), step), "--namespaces")
	}
	listed, misnamed := r.Upgrade(first), r.Upgrade(first)
	listed.Inventory, misnamed.Revision.Release = &modulev1.Inventory{Items: []*modulev1.Item{itemOf(outside)}}, other.Ref
	refuses(r, listed, "--namespaces")
	refuses(r, misnamed, "--namespaces")
	r.WantGone(first, outside, crd)
}

func TestAKindThatTurnsOutClusterScopedIsNotWritten(t *testing.T) {
	r := newRelease(t)
	limit(r, "", &flotillav1.AgentScope{Namespaces: []string{r.Namespace}})
	job, widget := r.Unclaimed(mt.Job("name: pause", "app")), r.Object(r.Widget("v1", "size"))
	call := r.Start(r.Command(mt.Hooks("pre-install", mt.Hook(job)), mt.Apply(widget)))
	r.Appears(job)
	crd := r.Unclaimed(r.CRD("size", "v1"))
	crd.Content.Data = bytes.Replace(crd.GetContent().GetData(), []byte("Namespaced"), []byte("Cluster"), 1)
	r.Put(crd)
	r.Eventually("the kind is served", func() bool {
		_, err := r.Cluster.Lookup(r.Context(), &modulev1.LookupRequest{Release: r.Ref, ApiVersion: r.Namespace + ".example.com/v1", Kind: "Widget"})
		return problem.Is(err, problem.PermissionDenied)
	})
	r.Finish(job, true)
	call.Fails(problem.PermissionDenied, "--namespaces")
}

func TestNoReadLeavesTheNamespaces(t *testing.T) {
	r := newRelease(t)
	other := mt.New(t, r.Cluster, cluster.Config)
	outside := other.Object(mt.ConfigMap("outside", "1"))
	other.OK(other.Record(other.Upgrade(outside), 0))
	limit(r, "", &flotillav1.AgentScope{Namespaces: []string{r.Namespace}})
	r.OK(r.Record(r.Upgrade(), 0))

	_, inspect := r.Cluster.Inspect(r.Context(), &modulev1.InspectRequest{Release: other.Ref})
	_, record := r.Cluster.ReadHelmRecord(r.Context(), &modulev1.ReadHelmRecordRequest{Release: other.Ref, Revision: 1})
	_, status := r.Cluster.Status(r.Context(), &modulev1.StatusRequest{Release: r.Ref, Objects: other.Inventory}, nil)
	_, one := look(r, "ConfigMap", other.Namespace, "outside")
	_, all := look(r, "ConfigMap", "", "")
	_, nodes := look(r, "Node", r.Namespace, "")
	_, own := look(r, "Secret", "flotilla-system", "")
	watch := r.Cluster.WatchMarks(r.Context(), &modulev1.MarksRequest{Namespace: other.Namespace}, func(*modulev1.Marks) {})
	for _, err := range []error{inspect, record, status, one, all, nodes, own, watch} {
		denied(r, err, "--namespaces")
	}
	r.Want("the marks", marked(r, ""), "["+r.Namespace+"/app]")
}

func TestARefusalOwnsUpToAnEarlierAttempt(t *testing.T) {
	r := newRelease(t)
	job := r.Unclaimed(mt.Job("name: pause", "app"))
	cmd := r.Command(mt.Apply(r.Object(mt.ConfigMap("written", "1"))), mt.Hooks("post-install", mt.Hook(job)))
	call := r.Start(cmd)
	r.Appears(job)
	call.Interrupt()
	_ = call.Err()
	limit(r, "", &flotillav1.AgentScope{Namespaces: []string{"elsewhere"}})
	result := r.Fails(r.Again(cmd), problem.PermissionDenied, "--namespaces")
	r.Want("what it wrote", fmt.Sprint(result.GetWrote(), " ", mt.Names(result.GetInventory())), "true written")
}

func labelled(cmd *modulev1.Command, team string) *modulev1.Command {
	cmd.Revision.Labels, cmd.Options.TakeOwnership = map[string]string{"team": team}, true
	return cmd
}

func TestSelectorsKeepAgentsApart(t *testing.T) {
	for _, c := range []struct{ oneHome, record bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			a := newRelease(t)
			b, namesake := a.Neighbour("other"), a.Neighbour("app")
			home := map[bool]string{true: "-a", false: "-b"}[c.oneHome]
			limit(a, a.Namespace+"-a", &flotillav1.AgentScope{ReleaseSelector: "team=a"})
			limit(b, a.Namespace+home, &flotillav1.AgentScope{ReleaseSelector: "team=b"})
			namesake.Cluster = b.Cluster
			theirs, hook := a.Object(mt.ConfigMap("theirs", "a")), a.Unclaimed(mt.ConfigMap("hook", "a"))
			install := labelled(a.Command(mt.Apply(theirs), mt.Hooks("post-install", mt.Hook(hook))), "a")
			if c.record {
				a.Record(install, 0)
			}
			a.OK(install)

			const flag = "--release-selector"
			refuses(a, labelled(a.Upgrade(theirs), "b"), flag)
			for _, r := range []*mt.Release{b, namesake} {
				taken := r.Object(mt.ConfigMap("theirs", "b"))
				for _, step := range []*modulev1.Step{
					mt.Apply(taken), mt.Apply(r.Object(mt.ConfigMap("hook", "b"))), mt.Hooks("pre-install", mt.Hook(taken)), restartOf(taken),
					mt.Apply(r.Object("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.app.v9}}")),
				} {
					refuses(r, labelled(r.Command(step), "b"), flag)
				}
				_, err := r.Cluster.Status(r.Context(), &modulev1.StatusRequest{Release: r.Ref, Objects: a.Inventory}, nil)
				denied(r, err, flag)
				_, err = look(r, "ConfigMap", r.Namespace, "theirs")
				denied(r, err, flag)
			}
			if c.oneHome || c.record {
				refuses(namesake, labelled(namesake.Upgrade(), "b"), flag)
				_, err := b.Cluster.Inspect(b.Context(), &modulev1.InspectRequest{Release: a.Ref})
				denied(b, err, flag)
				_, err = b.Cluster.ReadHelmRecord(b.Context(), &modulev1.ReadHelmRecordRequest{Release: a.Ref, Revision: 1})
				denied(b, err, flag)
			}
			for _, kind := range []string{"ConfigMap", "Secret"} {
				list, err := look(b, kind, b.Namespace, "")
				b.Check(err)
				b.Mentions(list, `"items":[]`)
			}
			b.Want("the prune", mt.Actions(b.OK(b.Record(labelled(b.Command(mt.Prune(itemOf(theirs), itemOf(hook))), "b"), 0))), "kept hook, kept theirs")
			b.Want("the marks", marked(b, b.Namespace), "["+b.Namespace+"/other]")
			a.WantField(theirs, ".data.value", "a")
			a.OK(labelled(a.Upgrade(), "a"))
			a.WantGone(theirs)
		})
	}
}

func TestNoCallerRegainsTheModulesRights(t *testing.T) {
	r := newRelease(t)
	object := r.Object(mt.ConfigMap("c", "1"))
	as := func(caller *modulev1.Caller) *modulev1.Command {
		cmd := r.Upgrade(object)
		cmd.Caller = caller
		return cmd
	}
	r.Grant("User", r.Account("deployer"), "configmaps")
	r.Grant("Group", "flotilla:shop", "configmaps")

	limit(r, "", &flotillav1.AgentScope{DefaultServiceAccount: "weak"})
	refuses(r, as(nil), r.Account("weak"))
	refuses(r, as(&modulev1.Caller{User: "admin", Groups: []string{"system:masters"}}), r.Account("weak"))
	r.Fails(as(&modulev1.Caller{ServiceAccount: "x:y"}), problem.Invalid, "--service-account")
	r.OK(as(&modulev1.Caller{ServiceAccount: "deployer"}))
	home := r.Neighbour("app")
	home.MoveTo("flotilla-system")
	refuses(home, home.Upgrade(), "--default-service-account")

	limit(r, "", &flotillav1.AgentScope{ImpersonateUsers: true})
	refuses(r, as(nil), "names no user")
	refuses(r, as(&modulev1.Caller{ServiceAccount: "deployer"}), "names no user")
	refuses(r, as(&modulev1.Caller{User: "system:admin", Groups: []string{"system:masters"}}), `"flotilla:system:admin"`)
	refuses(r, as(&modulev1.Caller{User: "ada\n"}), "--impersonate-users")
	r.OK(as(&modulev1.Caller{User: "ada", Groups: []string{"shop"}}))
	refuses(r, as(&modulev1.Caller{User: "ada", ServiceAccount: "deployer"}), "cannot impersonate")
	r.Grant("User", "flotilla:ada", "serviceaccounts")
	r.OK(as(&modulev1.Caller{User: "ada", ServiceAccount: "deployer"}))
}
