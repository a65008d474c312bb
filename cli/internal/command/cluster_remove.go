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
		Long: `Remove a cluster, revoke its agent's credential and end its connection. Then
delete the agent with its roles and identity, from the kube context that you
installed it into or from --kube-context, which also works later.
The cluster's releases stay, and flotilla list goes on showing them. For the
server to forget a release, eject or uninstall it first.`,
		Example: `  flotilla cluster remove edge-1
  flotilla cluster remove edge-1 --kube-context edge-1`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeClusters),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.namesKube() {
				return a.removeFrom(cmd.Context(), &kube, args[0])
			}
			return a.removeAnywhere(cmd.Context(), args[0])
		},
	}
	kube.add(cmd.Flags(), "cluster to delete the agent from (default the one that you added it with)")
	return cmd
}

func (a *app) revoke(ctx context.Context, name string) error {
	c, err := a.connect()
	if err == nil {
		_, err = c.Clusters().RemoveCluster(ctx, &flotillav1.RemoveClusterRequest{Name: name})
	}
	return err
}

// removeAnywhere revokes first, so that it doesn't depend on a cluster that is lost.
func (a *app) removeAnywhere(ctx context.Context, name string) error {
	known := a.registered(ctx, name)
	if err := a.revoke(ctx, name); err != nil {
		return err
	}
	p, remembered := recallPlace(known)
	forgetPlace(known)
	if !remembered {
		a.tell("If its agent was installed in the cluster, its Pods, roles and identity are still there. To delete them:\n"+
			"  flotilla cluster remove %s --kube-context CONTEXT", name)
		return a.printer().RemovedCluster(name)
	}
	a.tell("Deleting the agent from kube context %s, which it was added with.", p.KubeContext)
	result, err := a.deleteAgentAt(ctx, name, p)
	if err != nil {
		return fmt.Errorf("cluster %s is removed and its agent revoked, but not deleted from kube context %s: %w\n"+
			"To finish, run flotilla cluster remove %[1]s --kube-context CONTEXT", name, p.KubeContext, err)
	}
	return a.printer().DeletedAgent(name, view.Setup{KubeContext: p.KubeContext, Namespace: p.Namespace, Result: result})
}

func (a *app) deleteAgentAt(ctx context.Context, name string, p place) (installer.Result, error) {
	cluster, err := p.load()
	if err != nil {
		return installer.Result{}, err
	}
	agent, err := installer.Agent(cluster, name, installer.Options{Namespace: p.Namespace, Progress: a.waitingFor()})
	if err != nil {
		return installer.Result{}, err
	}
	return agent.Delete(ctx)
}

func (a *app) removeFrom(ctx context.Context, kube *kubeTarget, name string) error {
	cluster, err := a.kube(kube)
	if err != nil {
		return err
	}
	namespace, err := a.agentNamespace(ctx, cluster, name)
	if err != nil {
		return err
	}
	// An installation that was cut off before its record is known only from the note.
	known := a.registered(ctx, name)
	noted, _ := recallPlace(known)
	namespace = cmp.Or(namespace, noted.Namespace, bundled.Namespace)
	agent, err := installer.Agent(cluster, name, installer.Options{Namespace: namespace, Progress: a.waitingFor()})
	if err != nil {
		return err
	}
	installed, err := agent.IsDeployed(ctx)
	if err != nil {
		return err
	}
	// A wrong context must not cut off the agent that is elsewhere.
	if !installed && known.GetState() == flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
		return problem.New(problem.NotFound, "cluster %s is online, but kube context %s has no agent of it in namespace %s: "+
			"name the right context, or leave --kube-context out to revoke the agent wherever it is", name, kube.context, namespace)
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
	forgetPlace(known)
	return a.printer().DeletedAgent(name, view.Setup{KubeContext: kube.context, Namespace: namespace, Result: result})
}
