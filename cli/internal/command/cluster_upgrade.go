package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/cli/internal/agents"
	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/internal/version"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) clusterUpgrade() *cobra.Command {
	f := newAgentFlags()
	cmd := &cobra.Command{
		Use:   "upgrade [NAME...]",
		Short: "Move agents to this version, or to other settings",
		Long: `Move the agents of the named clusters, of --cluster-selector, or else of all, to
this version of Flotilla. Settings that are not given again stay.

Each agent upgrades itself, and gives way only to a Pod that has reached the
server. If none does within --timeout, the upgrade is rolled back.

A scoped agent may not change itself, and no agent its own rights. For those, and
for one that is offline, use --kube-context.`,
		Example: `  flotilla cluster upgrade --cluster-selector env=staging
  flotilla cluster upgrade edge-1 edge-2 --image registry.example.com/flotilla-agent:v0.2.0
  flotilla cluster upgrade shop --kube-context edge-1 --namespaces shop,cart,search`,
		Args:              arguments(0, anyNumber),
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			options, err := a.setupOptions(ctx, f)
			if err != nil {
				return err
			}
			if len(args) > 0 {
				if a.typedTarget() {
					return errors.New("use either names or --cluster and --cluster-selector, not both")
				}
				a.clusters, a.selector = args, ""
			}
			if err := a.checkAgentVersion(ctx, f); err != nil {
				return err
			}
			if a.namesKube() {
				return a.upgradeAgentsIn(ctx, f, options)
			}
			return a.upgradeAgentsThrough(ctx, f, options.Values)
		},
	}
	f.add(cmd.Flags(), "upgrade the agents in this cluster directly, not through the server")
	return a.onClusters(cmd)
}

// checkAgentVersion keeps this CLI from installing agents that its server would
// refuse. The direct way must also work while that is down.
func (a *app) checkAgentVersion(ctx context.Context, f *setupFlags) error {
	if f.chart.Changed("image") {
		return nil
	}
	server, _ := a.serverVersion(ctx)
	if err := version.CheckSkew(version.String(), server.GetVersion()); err != nil {
		return fmt.Errorf("%w; this CLI installs agents of its own version unless --image names another", err)
	}
	return nil
}

// upgradeAgentsIn upgrades the agents that the flags choose, or else all, in a kube context.
func (a *app) upgradeAgentsIn(ctx context.Context, f *setupFlags, options installer.Options) error {
	cluster, err := a.kube(&f.kube)
	if err != nil {
		return err
	}
	names, err := a.agentsIn(ctx, cluster)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return problem.New(problem.NotFound, "kube context %s has no such agent: see flotilla cluster add --help", f.kube.context)
	}
	var done []view.AgentSetup
	var failures []error
	for _, name := range names {
		var result installer.Result
		if options.Namespace, err = a.agentNamespace(ctx, cluster, name); err == nil {
			result, err = a.upgradeAgentIn(ctx, f, cluster, name, options)
		}
		// One that fails, or a record that a tenant has forged, must not hold back the rest.
		if err != nil {
			failures = append(failures, err)
			continue
		}
		done = append(done, view.AgentSetup{Name: name, Setup: view.Setup{KubeContext: f.kube.context, Namespace: cmp.Or(options.Namespace, bundled.Namespace), Result: result}})
	}
	return errors.Join(append(failures, a.printer().UpgradedAgents(done))...)
}

func (a *app) agentsIn(ctx context.Context, cluster *rest.Config) (names []string, err error) {
	if a.selector == "" && a.hasTarget() {
		return a.selected(ctx, nil)
	}
	all, err := a.installations(ctx, cluster)
	if err != nil {
		return nil, err
	}
	for _, found := range all {
		if found.Cluster != "" && !slices.Contains(names, found.Cluster) {
			names = append(names, found.Cluster)
		}
	}
	if a.selector == "" {
		return names, nil
	}
	t, err := a.releaseTargets(ctx)
	return slices.DeleteFunc(t.clusters, func(chosen string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return bundled.AgentRelease(name) == bundled.AgentRelease(chosen) })
	}), err
}

func (a *app) upgradeAgentIn(ctx context.Context, f *setupFlags, cluster *rest.Config, name string, options installer.Options) (result installer.Result, _ error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	agent, err := installer.Agent(cluster, name, options)
	if err != nil {
		return result, err
	}
	if installed, err := agent.IsDeployed(ctx); err != nil || !installed {
		return result, cmp.Or(err, problem.New(problem.NotFound, "%s of kube context %s is not installed: see flotilla cluster add --help", agent, f.kube.context))
	}
	a.tell("Upgrading %s of kube context %s.", agent, f.kube.context)
	if result, err = agent.Upgrade(ctx); err != nil {
		return result, err
	}
	if err := a.settle(ctx, f, agent); err != nil || !f.wait {
		return result, err
	}
	// The new Pod is ready as a standby, and takes a moment to lead.
	if _, err := a.serverVersion(ctx); err == nil {
		now, err := agents.AwaitOnline(ctx, a.client, name, true)
		if problem.Is(err, problem.NotReady) {
			return result, err
		}
		a.notePinned("the agent of cluster "+name, now.GetAgentVersion())
	}
	return result, nil
}
