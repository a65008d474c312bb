package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// upgradeAgentsThrough has each agent upgrade its own release.
func (a *app) upgradeAgentsThrough(ctx context.Context, f *setupFlags, given map[string]any) error {
	// With any of these the agent would lose the means to finish, or to go back.
	for _, key := range []string{"kind", "join", "serviceAccount", "rbac", "namespaces", "releaseSelector", "defaultServiceAccount", "impersonateUsers"} {
		if _, set := given[key]; set {
			return fmt.Errorf("an agent can't change its own %s: add --kube-context", key)
		}
	}
	if !f.wait {
		return errors.New("--wait=false needs --kube-context: an agent's own upgrade is watched, so that it can be rolled back")
	}
	archive, err := bundled.Archive(bundled.Agent)
	if err != nil {
		return err
	}
	input := &flotillav1.ChartInput{Digest: digest.Of(archive)}
	if input.Values, err = values.Encode(given); err != nil {
		return err
	}
	t, err := a.agentTargets(ctx)
	if err != nil {
		return err
	}
	submit := &submitFlags{timeout: f.timeout}
	return a.runJob(ctx, t, job{submit: submit, run: func(ctx context.Context, a *app, c *client.Client, target *flotillav1.ReleaseRef) error {
		release, err := a.ownRelease(ctx, c, target.GetCluster(), submit)
		if err != nil {
			return err
		}
		operation, err := a.submit(ctx, c, submit, &flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: &flotillav1.UpgradeReleaseRequest{
			Release: release, Chart: input, ValuesMode: flotillav1.ValuesMode_VALUES_MODE_RESET_THEN_REUSE, RollbackOnFailure: true,
			Run: &flotillav1.RunOptions{Wait: true, Timeout: submit.limit()}, Submit: submit.options(),
		}}}, archive)
		if succeeded(operation) {
			err = awaitSuccessor(ctx, c, release, submit)
			now, _ := awaitOnline(ctx, c, target.GetCluster(), false)
			a.notePinned("the agent", now.GetAgentVersion())
		}
		return a.conclude(operation, err)
	}})
}

func (a *app) agentTargets(ctx context.Context) (targets, error) {
	if a.hasTarget() {
		return a.releaseTargets(ctx)
	}
	c, err := a.connect()
	if err != nil {
		return targets{}, err
	}
	clusters, err := collect(c.ListClusters(ctx, &flotillav1.ListClustersRequest{PageSize: largePage}), 0)
	t := targets{client: c, clusters: everyAgent(clusters), several: true}
	if err == nil && len(t.clusters) == 0 {
		err = errors.New("no cluster has an agent: see flotilla cluster add --help")
	}
	return t, err
}

// ownRelease finds the release that is a cluster's agent, and has the server
// take in whatever the installer or Helm has made of it.
func (a *app) ownRelease(ctx context.Context, c *client.Client, name string, submit *submitFlags) (*flotillav1.ReleaseRef, error) {
	found, err := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: name})
	if err != nil {
		return nil, err
	}
	direct := fmt.Sprintf("flotilla cluster upgrade %s --kube-context CONTEXT", name)
	switch cluster, scope := found.GetCluster(), found.GetCluster().GetScope(); {
	case cluster.GetTransport() == flotillav1.Transport_TRANSPORT_LOCAL:
		return nil, problem.New(problem.Invalid, "cluster %s has no agent, as the server serves it: use flotilla init --upgrade", name)
	case len(scope.GetNamespaces()) > 0 || scope.GetReleaseSelector() != "" || scope.GetDefaultServiceAccount() != "" || scope.GetImpersonateUsers():
		return nil, problem.New(problem.Invalid, "the agent of cluster %s is scoped, and so may not change itself: use %s", name, direct)
	case cluster.GetState() != flotillav1.ClusterState_CLUSTER_STATE_ONLINE:
		return nil, problem.New(problem.ClusterOffline, "cluster %s is not online: wait for it, or use %s", name, direct)
	}
	adoptable, err := c.Releases().ListAdoptable(ctx, &flotillav1.ListAdoptableRequest{Cluster: name, Namespace: a.ownNamespace()})
	if err != nil {
		return nil, err
	}
	own := bundled.AgentRelease(name)
	known, err := collect(c.ListReleases(ctx, &flotillav1.ListReleasesRequest{Cluster: name, Namespace: a.ownNamespace(), Filter: "^" + own + "$"}), 0)
	if err != nil {
		return nil, err
	}
	releases := slices.DeleteFunc(adoptable.GetReleases(), func(r *flotillav1.ReleaseRef) bool { return r.GetName() != own })
	for _, revision := range known {
		if revision.GetStatus() != flotillav1.Status_STATUS_UNINSTALLED {
			releases = append(releases, revision.GetRelease())
		}
	}
	switch {
	case len(releases) == 0:
		return nil, problem.New(problem.ReleaseNotFound, "cluster %s has no release %s, so its agent was installed in another way: upgrade it in that way", name, own)
	case slices.ContainsFunc(releases, func(r *flotillav1.ReleaseRef) bool { return r.GetNamespace() != releases[0].GetNamespace() }):
		return nil, problem.New(problem.Invalid, "cluster %s has a release %s in several namespaces: choose the agent's with -n", name, own)
	}
	// Forced, as an agent that was removed and added again has a new history.
	adopt := &flotillav1.Change{Request: &flotillav1.Change_Adopt{Adopt: &flotillav1.AdoptReleaseRequest{Release: releases[0], Force: true}}}
	if _, err := c.Submit(ctx, adopt, client.WatchOptions{Patience: submit.timeout}); err != nil {
		return nil, err
	}
	return releases[0], a.checkGenuine(ctx, c, releases[0])
}

// checkGenuine refuses a release that a namespace's tenant could have forged, and
// that an upgrade would make cluster-admin. No tenant can make the agent's binding.
func (a *app) checkGenuine(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef) error {
	if release.GetNamespace() == cmp.Or(a.ownNamespace(), bundled.Namespace) {
		return nil
	}
	status, err := c.Releases().GetReleaseStatus(ctx, &flotillav1.GetReleaseStatusRequest{Release: release})
	if err != nil || slices.ContainsFunc(status.GetObjects(), func(o *flotillav1.ObjectStatus) bool {
		return o.GetRef().GetGroup() == rbacv1.GroupName && o.GetRef().GetKind() == "ClusterRoleBinding" && o.GetHealth() == flotillav1.Health_HEALTH_READY &&
			o.GetRef().GetName() == "flotilla:"+release.GetNamespace()+":"+release.GetName()
	}) {
		return err
	}
	return problem.New(problem.Invalid, "release %s in namespace %s lacks an agent's rights: if it is the agent of cluster %s, say so with -n %[2]s",
		release.GetName(), release.GetNamespace(), release.GetCluster())
}

// awaitSuccessor waits until an agent reports that no Pod is leaving, which only
// a new one can. The old one may have finished the upgrade as it shut down.
func awaitSuccessor(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef, submit *submitFlags) error {
	err := wait.PollUntilContextTimeout(ctx, pollPause, submit.timeout, true, func(ctx context.Context) (bool, error) {
		status, _ := c.Releases().GetReleaseStatus(ctx, &flotillav1.GetReleaseStatusRequest{Release: release}) // It fails during the handover.
		return len(status.GetObjects()) > 0 && !slices.ContainsFunc(status.GetObjects(), func(o *flotillav1.ObjectStatus) bool {
			return o.GetHealth() == flotillav1.Health_HEALTH_TERMINATING
		}), nil
	})
	if err != nil {
		return problem.New(problem.NotReady, "the agent of cluster %s is upgraded, but the new one has not taken over: see flotilla doctor --kube-context CONTEXT", release.GetCluster())
	}
	return nil
}
