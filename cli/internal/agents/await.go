package agents

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const pollPause = 300 * time.Millisecond

// AwaitOnline returns the cluster, once it is online if that is asked for.
func AwaitOnline(ctx context.Context, c *client.Client, name string, online bool) (cluster *flotillav1.Cluster, _ error) {
	err := wait.PollUntilContextCancel(ctx, pollPause, true, func(ctx context.Context) (bool, error) {
		found, err := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: name})
		if problem.Is(err, problem.Unavailable) && online {
			return false, nil
		}
		cluster = found.GetCluster()
		return !online || cluster.GetState() == flotillav1.ClusterState_CLUSTER_STATE_ONLINE, err
	})
	if wait.Interrupted(err) {
		return nil, problem.New(problem.NotReady, "the agent's Pods are ready, but cluster %s is not online: see their logs", name)
	}
	return cluster, err
}

// AwaitSuccessor waits until an agent reports that no Pod is leaving, which only
// a new one can. The old one may have finished the upgrade as it shut down.
func AwaitSuccessor(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef, timeout time.Duration) error {
	err := wait.PollUntilContextTimeout(ctx, pollPause, timeout, true, func(ctx context.Context) (bool, error) {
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
