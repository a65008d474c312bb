package command

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/cli/internal/config"
	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func newServerFlags() *setupFlags {
	f := newSetupFlags(bundled.Server)
	text, flags := f.chart.String, f.chart
	bind(f, text, "advertise", "advertise", "HOST:PORT at which agents and users reach the server (default the load balancer, or the Service's name)")
	bind(f, text, "service-type", "service.type", "ClusterIP, NodePort or LoadBalancer (default ClusterIP)")
	bind(f, text, "storage", "storage.driver", "sqlite, secret, configmap, crd or postgres (default sqlite)")
	bind(f, text, "storage-class", "storage.className", "storage class of the volume for sqlite")
	bind(f, text, "storage-size", "storage.size", "size of that volume (default 10Gi)")
	bind(f, text, "postgres-secret", "storage.postgresSecret", `Secret whose key "url" holds the URL for postgres`)
	bind(f, text, "blob-store", "blobs.store", "inline, s3, gcs, azure or swift (default inline)")
	bind(f, text, "blob-container", "blobs.container", "bucket or container of the object store")
	bind(f, text, "blob-prefix", "blobs.prefix", "prefix within it")
	bind(f, text, "blob-secret", "blobs.secret", "Secret whose keys are the variables with the object store's credentials")
	bind(f, text, "nats-url", "nats.url", "external NATS, which replicas need")
	bind(f, text, "nats-secret", "nats.secret", "Secret whose keys are the variables with its credentials")
	bind(f, text, "local-cluster", "localCluster", "also serve this cluster, without an agent, under this name; the server becomes cluster-admin")
	bind(f, flags.Int64, "history-max", "historyMax", "revisions kept of each release, 0 for all (default 10)")
	bind(f, text, "oidc-issuer", "oidc.issuer", "URL of an OpenID Connect issuer whose ID tokens identify users")
	bind(f, flags.StringSlice, "oidc-audience", "oidc.audience", "audience that those tokens must have (repeatable)")
	// In the config file these are settings of releases and of logins.
	markTypedOnly(flags, "history-max", "oidc-issuer")
	bindPEM := func(name, path, usage string) {
		bindAs(f, text, name, path, usage, func(value string) (any, error) {
			err := readPEM(name, &value)
			return strings.TrimPrefix(value, "\ufeff"), err
		})
	}
	bindPEM("tls-cert", "tls.cert", "PEM file of your certificate for the server")
	bindPEM("tls-key", "tls.key", "PEM file of its key")
	bindPEM("tls-client-ca", "tls.clientCA", "PEM file of the authorities of users' certificates")
	bind(f, flags.Bool, "tls-verify", "tls.verify", "require a certificate from --tls-client-ca of every user")
	return f
}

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
			if err := cmp.Or(err, checkKeyPair(options.Values)); err != nil {
				return err
			}
			if a.typed["context"] && !a.file.Has(a.context) {
				if err := config.CheckName(a.context); err != nil {
					return err
				}
			}
			// A first installation is printed without asking any cluster.
			var cluster *rest.Config
			if !dryRun || upgrade {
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

// checkKeyPair finds now what would keep the server from starting.
func checkKeyPair(values map[string]any) error {
	cert, _, _ := unstructured.NestedString(values, "tls", "cert")
	key, _, _ := unstructured.NestedString(values, "tls", "key")
	if (cert == "") != (key == "") {
		return problem.New(problem.Invalid, "--tls-cert and --tls-key go together")
	}
	if _, err := tls.X509KeyPair([]byte(cert), []byte(key)); err != nil && cert != "" {
		return problem.New(problem.Invalid, "--tls-cert and --tls-key: %w", err)
	}
	return nil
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
