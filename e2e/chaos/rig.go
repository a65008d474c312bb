package chaos

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/e2e/chaos/internal/proxy"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// shortLease replaces both daemons' defaults, so that most rounds wait little.
const shortLease = 5 * time.Second

// setup is what rounds must have in common to share a rig.
type setup struct {
	carrier fleet.Path
	// relayed puts a relay, which sees frames, between agent and server.
	relayed bool
	// defaults leaves all timings as they are in production.
	defaults bool
}

// rig is a server and an agent with a release for each verb. All that the three
// programs send goes through proxies:
//
//	CLI → release.gateway → server ← (relay) ← link ← agent → api → API server
type rig struct {
	setup
	*site
	name, dir string
	fleet     *fleet.Fleet
	// observer reaches the server past the proxies.
	observer *client.Client
	releases [verbCount]*release
	// steps holds those of each verb, in an order that doesn't depend on timing.
	steps [verbCount][]step

	agent     *fleet.Daemon
	agentArgs []string
	replicas  int
	link      *proxy.Cable
	relay     *proxy.Relay
	api       *proxy.Gateway
	traffic   *apiTraffic

	closers []func()
}

// start brings each release to a different verb, and learns the verbs' steps.
func (r *rig) start(ctx context.Context) error {
	if err := os.Mkdir(r.dir, 0o700); err != nil {
		return err
	}
	options := fleet.Options{Dir: r.dir}
	if !r.defaults {
		options.ServerArgs = []string{"--lease-duration", "2s"}
		options.AgentArgs = []string{"--leader-elect-lease-duration", shortLease.String(),
			"--leader-elect-renew-deadline", "4s", "--leader-elect-retry-period", "1s"}
	}
	var err error
	if r.fleet, err = fleet.Start(ctx, options); err != nil {
		return err
	}
	r.closers = append(r.closers, r.fleet.Stop)
	admin, err := r.connect()
	if err != nil {
		return err
	}
	if err := r.startAgent(ctx, admin); err != nil {
		return err
	}
	for i := range r.releases {
		if r.releases[i], err = r.addRelease(ctx, fmt.Sprint(r.name, "-", i), admin); err != nil {
			return err
		}
	}
	return r.rehearse(ctx)
}

func (r *rig) stop() {
	for _, release := range r.releases {
		if release != nil {
			r.checkpoints.of(release.ref.GetNamespace()).open(deliver)
		}
	}
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
}

func (r *rig) connect() (admin client.Config, err error) {
	if admin, err = fleet.ReadConfig(fleet.AdminConfig(r.dir)); err != nil {
		return admin, err
	}
	observer, err := client.New(admin)
	if r.observer = observer; err == nil {
		r.closers = append(r.closers, func() { _ = observer.Close() })
	}
	return admin, err
}

func authorityOf(admin client.Config) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(admin.CACert))
	return pool
}

func (r *rig) addRelease(ctx context.Context, namespace string, admin client.Config) (*release, error) {
	_, err := r.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	upstream := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorityOf(admin)}, ForceAttemptHTTP2: true}
	gateway, err := proxy.NewGateway(ctx, admin.Server, cliTraffic{&r.checkpoints, upstream, namespace})
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, upstream.CloseIdleConnections, gateway.Close)

	config := filepath.Join(r.dir, namespace+".yaml")
	text, err := yaml.Marshal(client.Config{Server: gateway.Addr, CACert: string(gateway.Certificate), Token: admin.Token})
	if err != nil {
		return nil, err
	}
	return &release{
		ref:        &flotillav1.ReleaseRef{Cluster: r.name, Namespace: namespace, Name: "app"},
		dir:        filepath.Join(r.dir, namespace),
		gateway:    gateway,
		cli:        r.fleet.CLI.With("--config", config, "--cluster", r.name, "-n", namespace),
		hookRuns:   map[string]int{},
		operations: map[string]bool{},
	}, os.WriteFile(config, text, 0o600)
}

func (r *rig) awaitOnline(ctx context.Context) error {
	return until(ctx, func(ctx context.Context) error {
		response, err := r.observer.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: r.name})
		if state := response.GetCluster().GetState(); err == nil && state != flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
			return fmt.Errorf("%w: the cluster is in %s", errStuck, state)
		}
		return err
	})
}
