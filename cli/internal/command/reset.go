package command

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/pkg/installer"
)

func (a *app) reset() *cobra.Command {
	var kube kubeTarget
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Take the server out of its Kubernetes cluster",
		Long: `Delete what flotilla init installed in the namespace flotilla-system or -n.

Releases, agents, the stored history, the root key and a service account that you
supplied all stay, and flotilla init finds them again.`,
		Example:           `  flotilla reset --kube-context hub`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		Annotations:       map[string]string{writesConfig: "true"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := a.kube(&kube)
			if err != nil {
				return err
			}
			namespace := cmp.Or(a.ownNamespace(), bundled.Namespace)
			server, err := installer.Server(cluster, installer.Options{Namespace: namespace, Progress: a.waitingFor()})
			if err != nil {
				return err
			}
			result, err := server.Delete(cmd.Context())
			if err != nil {
				return fmt.Errorf("%w; run flotilla reset again to finish", err)
			}
			return a.printer().DeletedServer(view.Setup{KubeContext: kube.context, Namespace: namespace, Result: result})
		},
	}
	kube.add(cmd.Flags(), "cluster that holds the server (default the current context)")
	return cmd
}
