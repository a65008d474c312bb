package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// OwnRelease finds the release that is a cluster's agent, and has the server
// take in whatever the installer or Helm has made of it. The namespace is the
// one that the user named, or "".
func OwnRelease(ctx context.Context, c *client.Client, name, namespace string, patience time.Duration) (*flotillav1.ReleaseRef, error) {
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
	own := bundled.AgentRelease(name)
	releases, err := releasesNamed(ctx, c, name, namespace, own)
	if err != nil {
		return nil, err
	}
	switch {
	case len(releases) == 0:
		return nil, problem.New(problem.ReleaseNotFound, "cluster %s has no release %s, so its agent was installed in another way: upgrade it in that way", name, own)
	case slices.ContainsFunc(releases, func(r *flotillav1.ReleaseRef) bool { return r.GetNamespace() != releases[0].GetNamespace() }):
		return nil, problem.New(problem.Invalid, "cluster %s has a release %s in several namespaces: choose the agent's with -n", name, own)
	}
	// Forced, as an agent that was removed and added again has a new history.
	adopt := &flotillav1.Change{Request: &flotillav1.Change_Adopt{Adopt: &flotillav1.AdoptReleaseRequest{Release: releases[0], Force: true}}}
	if _, err := c.Submit(ctx, adopt, client.WatchOptions{Patience: patience}); err != nil {
		return nil, err
	}
	return releases[0], checkGenuine(ctx, c, releases[0], namespace)
}

// releasesNamed returns the installed releases of a name, whether Helm or the server knows them.
func releasesNamed(ctx context.Context, c *client.Client, cluster, namespace, name string) ([]*flotillav1.ReleaseRef, error) {
	adoptable, err := c.Releases().ListAdoptable(ctx, &flotillav1.ListAdoptableRequest{Cluster: cluster, Namespace: namespace})
	if err != nil {
		return nil, err
	}
	releases := slices.DeleteFunc(adoptable.GetReleases(), func(r *flotillav1.ReleaseRef) bool { return r.GetName() != name })
	for revision, err := range c.ListReleases(ctx, &flotillav1.ListReleasesRequest{Cluster: cluster, Namespace: namespace, Filter: "^" + name + "$"}) {
		if err != nil {
			return nil, err
		}
		if revision.GetStatus() != flotillav1.Status_STATUS_UNINSTALLED {
			releases = append(releases, revision.GetRelease())
		}
	}
	return releases, nil
}

// checkGenuine refuses a release that a namespace's tenant could have forged, and
// that an upgrade would make cluster-admin. No tenant can make the agent's binding.
func checkGenuine(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef, namespace string) error {
	if release.GetNamespace() == cmp.Or(namespace, bundled.Namespace) {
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
