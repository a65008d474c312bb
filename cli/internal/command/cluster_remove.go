package command

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) clusterRemove() *cobra.Command {
	var kube kubeTarget
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Aliases: []string{"rm"},
		Short:   "Remove a cluster, and revoke or uninstall its agent",
		Long: `Remove a cluster, revoke its agent's credential and end its connection. With
--kube-context, now or later, also delete the agent with its roles and identity.
The cluster's releases stay, and so does their history.`,
		Example: `  flotilla cluster remove edge-1 --kube-context edge-1
  flotilla cluster remove edge-1`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeClusters),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.namesKube() {
				return a.removeWithAgent(cmd.Context(), &kube, args[0])
			}
			if err := a.revoke(cmd.Context(), args[0]); err != nil {
				return err
			}
			a.tell("If its agent was installed in the cluster, its Pods, roles and identity are still there. To delete them:\n"+
				"  flotilla cluster remove %s --kube-context CONTEXT", args[0])
			return a.printer().RemovedCluster(args[0])
		},
	}
	kube.add(cmd.Flags(), "also delete the agent from this cluster")
	return cmd
}

func (a *app) revoke(ctx context.Context, name string) error {
	c, err := a.connect()
	if err == nil {
		_, err = c.Clusters().RemoveCluster(ctx, &flotillav1.RemoveClusterRequest{Name: name})
	}
	return err
}

func (a *app) removeWithAgent(ctx context.Context, kube *kubeTarget, name string) error {
	cluster, err := a.kube(kube)
	if err != nil {
		return err
	}
	namespace, err := a.agentNamespace(ctx, cluster, name)
	if err != nil {
		return err
	}
	namespace = cmp.Or(namespace, bundled.Namespace)
	agent, err := installer.Agent(cluster, name, installer.Options{Namespace: namespace, Progress: a.waitingFor()})
	if err != nil {
		return err
	}
	installed, err := agent.IsDeployed(ctx)
	if err != nil {
		return err
	}
	// A wrong context must not cut off the agent that is elsewhere.
	if c, err := a.connect(); err == nil && !installed {
		found, _ := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: name})
		if found.GetCluster().GetState() == flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
			return problem.New(problem.NotFound, "cluster %s is online, but kube context %s has no agent of it in namespace %s: "+
				"name the right context, or leave --kube-context out to revoke the agent wherever it is", name, kube.context, namespace)
		}
	}
	// The server may have been reset, or told already. Neither keeps the agent here.
	untold := a.revoke(ctx, name)
	if problem.Is(untold, problem.PermissionDenied) || problem.Is(untold, problem.Unauthenticated) {
		return untold
	}
	result, err := agent.Delete(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("%w; run the command again to finish", err)
	case problem.Is(untold, problem.ClusterNotFound) && len(result.Objects) == 0:
		a.warn(fmt.Sprintf("neither the server nor kube context %s had anything of cluster %s", kube.context, name))
	case untold != nil && !problem.Is(untold, problem.ClusterNotFound):
		return fmt.Errorf("the agent is deleted, but the server still has cluster %s; run flotilla cluster remove %[1]s when it answers: %w", name, untold)
	}
	return a.printer().DeletedAgent(name, view.Setup{KubeContext: kube.context, Namespace: namespace, Result: result})
}
