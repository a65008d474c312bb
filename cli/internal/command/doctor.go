package command

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/doctor"
)

func (a *app) doctor() *cobra.Command {
	var kube kubeTarget
	var misconfigured error
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong with the CLI's config, the server and the agents",
		Long: `Check the config, the connection, the credential, the versions of CLI, server and
agents, certificates and clusters, and say how to mend each fault. With
--kube-context, or if the CLI uses a port-forward, also check what is installed
in that cluster. The exit status is 1 after a failure, and 0 after mere warnings.`,
		Example: `  flotilla doctor
  flotilla doctor --kube-context edge-1 -o json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		// A config that can't be read is a finding like any other.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { misconfigured = a.configure(cmd) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			findings := a.examineServer(ctx, misconfigured)
			if !a.namesKube() {
				kube = a.forward.kubeTarget
			}
			if a.namesKube() || a.forward.namespace != "" {
				findings = append(findings, a.examineKube(ctx, &kube)...)
			}
			if err := a.printer().Findings(findings); err != nil || !slices.ContainsFunc(findings, doctor.Finding.Failed) {
				return err
			}
			return exitStatus(statusFailed)
		},
	}
	kube.add(cmd.Flags(), "also check what is installed in this cluster")
	return cmd
}

func (a *app) examineServer(ctx context.Context, err error) []doctor.Finding {
	if err != nil {
		return doctor.Misconfigured(err)
	}
	c, err := a.connect()
	if err != nil {
		return doctor.Misconfigured(err)
	}
	config, _ := a.withPEM(a.config) // Connecting has read the same files.
	return doctor.Server(ctx, c, config)
}

func (a *app) examineKube(ctx context.Context, kube *kubeTarget) []doctor.Finding {
	cluster, err := a.kube(kube)
	if err != nil {
		return doctor.Unexamined(kube.context, err)
	}
	found, err := a.installations(ctx, cluster)
	if err != nil {
		return doctor.Unexamined(kube.context, err)
	}
	return doctor.Installations(ctx, cluster, kube.context, found)
}
