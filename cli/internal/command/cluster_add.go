package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/cli/internal/agents"
	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) clusterAdd() *cobra.Command {
	request, f := &flotillav1.AddClusterRequest{}, newAgentFlags()
	var ttl time.Duration
	var manifest bool
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Register a cluster, and install its agent or print a join token",
		Long: `Register a cluster. With --kube-context, install its agent and wait until it is
online; after a failure, run the command again. With --manifest, print what
kubectl apply needs for the same. With neither, print the token that an agent
joins with.

The agent goes into the namespace -n. The default is flotilla-system or, with
--namespaces, one of its own: flotilla-agent-NAME.`,
		Example: `  flotilla cluster add edge-1 --label env=prod --kube-context edge-1 --image registry.example.com/flotilla-agent
  flotilla cluster add shop --namespaces shop,cart --manifest
  flotilla cluster add edge-1 --reissue -o json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			request.Name, request.TokenTtl = args[0], durationpb.New(ttl)
			withAgent := manifest || a.namesKube()
			switch flag := a.firstTyped(f); {
			case ttl <= 0:
				return errors.New("--token-ttl must be above zero")
			case manifest && a.namesKube():
				return errors.New("use either --manifest or --kube-context, not both")
			case withAgent:
			case flag != "":
				return fmt.Errorf("--%s is a setting of the agent, so it needs --kube-context or --manifest", flag)
			case a.typed["wait"] || a.typed["timeout"]:
				return errors.New("--wait and --timeout need --kube-context: without it no agent is installed")
			}
			if request.Reissue && !a.namesKube() {
				forgetPlace(a.registered(ctx, request.Name)) // The new token may go anywhere.
			}
			if withAgent {
				return a.addWithAgent(ctx, c, f, request)
			}
			added, err := c.Clusters().AddCluster(ctx, request)
			if err != nil {
				return err
			}
			return a.printer().AddedCluster(added)
		}),
	}
	cmd.Flags().StringToStringVar(&request.Labels, "label", nil, "a label of the cluster, as KEY=VALUE (repeatable)")
	lifetimeVar(cmd.Flags(), &ttl, "token-ttl", day, "how long the join token is valid")
	cmd.Flags().BoolVar(&request.Reissue, "reissue", false, "give a cluster that exists a new token; its old agent is shut out once that is used")
	cmd.Flags().BoolVar(&manifest, "manifest", false, "print the agent's manifests, which hold its join token")
	f.add(cmd.Flags(), "install the agent into this cluster")
	return cmd
}

// addWithAgent installs the agent or, without a kube context, prints it.
func (a *app) addWithAgent(ctx context.Context, c *client.Client, f *setupFlags, request *flotillav1.AddClusterRequest) error {
	options, err := a.setupOptions(ctx, f)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	name := request.GetName()
	var cluster *rest.Config
	if a.namesKube() {
		if cluster, err = a.kube(&f.kube); err != nil {
			return err
		}
		// A new agent must not go where someone has left a release of its name, but
		// does go where an earlier attempt has.
		known := a.registered(ctx, name)
		if noted, _ := recallPlace(known); noted.Host == cluster.Host {
			options.Namespace = cmp.Or(options.Namespace, noted.Namespace)
		} else if known.GetLastSeen() != nil {
			if options.Namespace, err = a.agentNamespace(ctx, cluster, name); err != nil {
				return err
			}
		}
	}
	options.Namespace = cmp.Or(options.Namespace, newAgentNamespace(name, options.Values))
	installed, err := agents.Rehearse(ctx, cluster, name, options)
	if err != nil {
		return err
	}
	if options.JoinToken, err = agents.Register(ctx, c, request, installed); err != nil {
		return err
	}
	if err := a.checkRoute(ctx, cluster, options.JoinToken); err != nil {
		return err
	}
	agent, err := installer.Agent(cluster, name, options)
	if err != nil {
		return err
	}
	if cluster == nil {
		return a.printManifests(ctx, agent)
	}

	a.tell("Setting up %s of kube context %s.", agent, f.kube.context)
	a.rememberPlace(ctx, a.registered(ctx, name), place{f.kube.files, f.kube.context, cluster.Host, options.Namespace})
	change := agent.Ensure
	if options.JoinToken != "" {
		change = agent.Upgrade
	}
	result, err := change(ctx)
	if problem.Is(err, problem.Exists) {
		return fmt.Errorf("%w: change them with flotilla cluster upgrade %s --kube-context %s", err, name, f.kube.context)
	}
	if err != nil {
		return err
	}
	if err := a.settle(ctx, f, agent); err != nil {
		return fmt.Errorf("%w\nOnce that is mended, run the command again", err)
	}
	now, err := agents.AwaitOnline(ctx, c, name, f.wait)
	if err != nil {
		return err
	}
	return a.printer().InstalledAgent(now, view.Setup{KubeContext: f.kube.context, Namespace: options.Namespace, Result: result})
}

// checkRoute says so if a Pod in the cluster, which may be nil, can't reach the
// address in a join token, which may be "".
func (a *app) checkRoute(ctx context.Context, cluster *rest.Config, text string) error {
	token, _ := jointoken.Parse(text)
	address := token.GetGrpcAddress()
	host, _, _ := net.SplitHostPort(address)
	const remedy = "give the server an address with flotilla init --upgrade and --advertise or --service-type LoadBalancer"
	switch service := serviceOf(address); {
	case host == "localhost" || host == "127.0.0.1" || host == "::1":
		a.warn(fmt.Sprintf("the server advertises %s, which in a Pod is that Pod itself: start it with --advertise", address))
	case service != nil && cluster == nil:
		a.warn(fmt.Sprintf("only the server's own cluster can reach %s; for any other, %s", address, remedy))
	case service != nil:
		core, err := corev1client.NewForConfig(cluster)
		if err != nil {
			return err
		}
		if _, err := core.Services(service[1]).Get(ctx, service[0], metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return problem.New(problem.Invalid, "an agent here could not reach %s, which is a name in the server's own cluster: %s, then repeat this", address, remedy)
		}
	}
	return nil
}
