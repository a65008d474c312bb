package command

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/cli/internal/config"
	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) initCommand() *cobra.Command {
	f := newServerFlags()
	var upgrade, dryRun bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Install the server into a Kubernetes cluster, and configure the CLI",
		Long: `Install the server into a Kubernetes cluster, in the namespace flotilla-system or
-n. Wait until it is ready, and make it the CLI's current context. Running this
again puts back what is missing and changes nothing else.

Without --advertise or --service-type LoadBalancer, only agents in the same
cluster can reach the server, and the CLI uses a port-forward.

No image is published: build one with make images, and name it with --image.`,
		Example: `  flotilla init --kube-context hub --image registry.example.com/flotilla-server --service-type LoadBalancer
  flotilla init --upgrade --image registry.example.com/flotilla-server:v0.2.0
  flotilla init --storage secret --dry-run`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		Annotations:       map[string]string{writesConfig: "true"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.setupOptions(cmd.Context(), f)
			if err := cmp.Or(err, checkKeyPair(options.Values), a.checkClaimFlags(options.Values)); err != nil {
				return err
			}
			if a.typed["context"] && !a.file.Has(a.context) {
				if err := config.CheckName(a.context); err != nil {
					return err
				}
			}
			// A first installation is printed without asking any cluster, unless one is named.
			var cluster *rest.Config
			if !dryRun || upgrade || a.namesKube() {
				if cluster, err = a.kube(&f.kube); err != nil {
					return err
				}
			}
			server, err := installer.Server(cluster, options)
			if err != nil {
				return err
			}
			if dryRun {
				return a.printManifests(cmd.Context(), server)
			}
			return a.installServer(cmd.Context(), f, server, upgrade)
		},
	}
	f.add(cmd.Flags(), "cluster to install into (default the current context)")
	cmd.Flags().BoolVar(&upgrade, "upgrade", false, "move an installed server to this version and these flags; settings that are not given again stay")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the manifests, and change nothing")
	return cmd
}

func (a *app) printManifests(ctx context.Context, installation *installer.Installation) error {
	objects, err := installation.Manifests(ctx)
	if err != nil {
		return err
	}
	return a.printer().Objects(objects)
}

func (a *app) installServer(ctx context.Context, f *setupFlags, server *installer.Installation, upgrade bool) error {
	limited, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	a.tell("Setting up %s of kube context %s.", server, f.kube.context)
	change := server.Ensure
	if upgrade {
		change = server.Upgrade
	}
	result, err := change(limited)
	if problem.Is(err, problem.Exists) {
		return fmt.Errorf("%w: add --upgrade to change them", err)
	}
	if err != nil {
		return err
	}
	if err := a.settle(limited, f, server); err != nil {
		return fmt.Errorf("%w\nOnce that is mended, run flotilla init again; to change a setting, add --upgrade", err)
	}
	done := view.Setup{KubeContext: f.kube.context, Namespace: cmp.Or(a.ownNamespace(), bundled.Namespace), Result: result}
	if !f.wait {
		return a.printer().InstalledServer(done, view.Reach{})
	}
	admin, err := server.AdminConfig(ctx)
	if err != nil {
		return err
	}
	reach, err := a.adoptServer(ctx, admin, portForward{f.kube, done.Namespace})
	if err != nil {
		return err
	}
	return a.printer().InstalledServer(done, reach)
}
