package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/flotilla-sh/flotilla/cli/internal/agents"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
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
		release, err := agents.OwnRelease(ctx, c, target.GetCluster(), a.ownNamespace(), f.timeout)
		if err != nil {
			return err
		}
		operation, err := a.submit(ctx, c, submit, &flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: &flotillav1.UpgradeReleaseRequest{
			Release: release, Chart: input, ValuesMode: flotillav1.ValuesMode_VALUES_MODE_RESET_THEN_REUSE, RollbackOnFailure: true,
			Run: &flotillav1.RunOptions{Wait: true, Timeout: submit.limit()}, Submit: submit.options(),
		}}}, archive)
		if succeeded(operation) {
			err = agents.AwaitSuccessor(ctx, c, release, f.timeout)
			now, _ := agents.AwaitOnline(ctx, c, target.GetCluster(), false)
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
	clusters, err := listClusters(ctx, c, "")
	t := targets{client: c, clusters: everyAgent(clusters), several: true}
	if err == nil && len(t.clusters) == 0 {
		err = errors.New("no cluster has an agent: see flotilla cluster add --help")
	}
	return t, err
}

// everyAgent returns the clusters that have, or had, one.
func everyAgent(clusters []*flotillav1.Cluster) (names []string) {
	for _, cluster := range clusters {
		if cluster.GetTransport() != flotillav1.Transport_TRANSPORT_LOCAL && cluster.GetState() != flotillav1.ClusterState_CLUSTER_STATE_PENDING {
			names = append(names, cluster.GetName())
		}
	}
	return names
}
