// Package installer puts Flotilla's server and agents into Kubernetes clusters,
// as flotilla init and flotilla cluster add do.
//
// An installation is a Helm release of one of the charts in deploy/charts, so
// Helm and Flotilla itself can work on it too. A call that fails halfway is
// mended by making it again. Errors are those of package problem.
package installer

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Options say where and how to install. The zero value is usable.
type Options struct {
	// Namespace is created if it is missing. The default is flotilla-system.
	Namespace string
	// Values are the chart's, as its values.yaml describes them. They are merged
	// over those of the earlier installation.
	Values map[string]any
	// JoinToken is for an agent that is new or must join again. It is kept in a
	// Secret beside the release, so that no history holds it and no rollback
	// brings an older one back.
	JoinToken string
	// Progress, unless nil, is told what is being waited for whenever that changes.
	Progress func(waitingFor string)
}

// Installation is a server or an agent in one namespace, installed or not.
type Installation struct {
	chart   string
	release *flotillav1.ReleaseRef
	options Options

	// These are nil without a cluster.
	module   *local.Module
	kube     kubernetes.Interface
	metadata metadata.Interface
}

// Result is what a call has done.
type Result struct {
	// Revision is the release's now, or 0 if there is none.
	Revision int32
	// Objects are those that were created, changed, deleted or deliberately kept.
	Objects []*flotillav1.ObjectResult
}

// Server returns the server's installation in the cluster that config names. It
// makes no request. With a nil config only Manifests works.
func Server(config *rest.Config, options Options) (*Installation, error) {
	if options.JoinToken != "" {
		return nil, problem.New(problem.Invalid, "a join token is for an agent, not for the server")
	}
	return open(config, "", options)
}

// Agent is Server for the agent of the cluster that Flotilla knows by a name.
// Agents of different names can share a Kubernetes cluster. One with the value
// "namespaces" needs a namespace to itself: an installation that would put other
// keys within its reach fails with problem.Conflict.
func Agent(config *rest.Config, cluster string, options Options) (*Installation, error) {
	if err := jointoken.CheckClusterName(cluster); err != nil {
		return nil, err
	}
	if options.JoinToken != "" {
		token, err := jointoken.Parse(options.JoinToken)
		if err != nil {
			return nil, err
		}
		if token.GetCluster() != cluster {
			return nil, problem.New(problem.Invalid, "the join token is that of cluster %s, not %s", token.GetCluster(), cluster)
		}
	}
	return open(config, cluster, options)
}

func open(config *rest.Config, cluster string, options Options) (_ *Installation, err error) {
	chart, release := Found{Namespace: cmp.Or(options.Namespace, bundled.Namespace), Cluster: cluster}.release()
	if faults := validation.IsDNS1123Label(release.Namespace); len(faults) > 0 {
		return nil, problem.New(problem.Invalid, "namespace %.80q is not valid: %s", release.Namespace, strings.Join(faults, "; "))
	}
	i := &Installation{chart: chart, release: release, options: options}
	if config == nil {
		return i, nil
	}
	if config = rest.CopyConfig(config); config.QPS == 0 {
		config.QPS = -1 // client-go's default of 5 a second would be most of the time taken.
	}
	if i.kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if i.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	i.module, err = local.New(config, local.Options{Namespace: release.Namespace})
	return i, err
}

// String names the installation for a user.
func (i *Installation) String() string {
	if i.isServer() {
		return "the server in namespace " + i.release.GetNamespace()
	}
	return fmt.Sprintf("the agent of cluster %s in namespace %s", i.release.GetCluster(), i.release.GetNamespace())
}

func (i *Installation) isServer() bool { return i.chart == bundled.Server }
