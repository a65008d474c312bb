package bench

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/e2e/internal/delay"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// plane is a real control plane.
type plane struct {
	*testbed.Cluster
	dir string
}

func (b *bench) startPlane(ctx context.Context, namespaces ...string) (*plane, error) {
	dir, err := b.folder("cluster")
	if err != nil {
		return nil, err
	}
	cluster, err := testbed.Start(ctx, testbed.Options{Dir: dir, Audit: true, Fsync: true})
	if err != nil {
		return nil, err
	}
	for _, name := range namespaces {
		if _, err := cluster.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
			cluster.Stop()
			return nil, err
		}
	}
	return &plane{cluster, dir}, nil
}

// tool is one of the programs that are compared.
type tool struct {
	fleet.Program
	// made tells the requests that are part of its work.
	made func(testbed.Request) bool
	// daemons, if set, returns the processes that work for it.
	daemons func() []int
	// link is nil on loopback.
	link *delay.Proxy
}

// helm returns the Helm binary with a home of its own, where it keeps its cache of discovery.
func helm(dir, kubeconfig string) (tool, error) {
	path, err := testbed.Tool("helm")
	env := []string{"KUBECONFIG=" + kubeconfig}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		env = append(env, name+"="+filepath.Join(dir, "home", name))
	}
	return tool{
		Program: fleet.Program{Path: path, Env: env},
		made:    func(r testbed.Request) bool { return strings.HasPrefix(strings.ToLower(r.UserAgent), "helm") },
	}, err
}

// distantHelm returns Helm at the far end of a link, which the caller closes.
func (p *plane) distantHelm(ctx context.Context, roundTrip time.Duration) (tool, error) {
	config, err := clientcmd.LoadFromFile(p.Kubeconfig)
	if err != nil {
		return tool{}, err
	}
	addr, kubeconfig := testbed.FreeAddr(), filepath.Join(p.dir, "distant.kubeconfig")
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + addr
	}
	if err := clientcmd.WriteToFile(*config, kubeconfig); err != nil {
		return tool{}, err
	}
	t, err := helm(p.dir, kubeconfig)
	if err == nil {
		t.link, err = delay.Start(ctx, addr, strings.TrimPrefix(p.Config.Host, "https://"), roundTrip)
	}
	return t, err
}

// warmUp takes a release of another chart through a tool, so that it has its
// connections and the cluster's discovery, as on any day but the first.
func (t tool) warmUp(ctx context.Context) error {
	if _, err := t.Run(ctx, "install", "warm-up", smallChart); err != nil {
		return err
	}
	_, err := t.Run(ctx, "uninstall", "warm-up")
	return err
}
