package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Options chooses the parts of a control plane.
type Options struct {
	// Dir holds data, credentials and one log per process. If it is empty, a
	// temporary directory is used, and removed by Stop.
	Dir string
	// Workloads adds kube-controller-manager, kube-scheduler, kwok and a Node.
	Workloads bool
	// NoKubelet leaves kwok and its Node out of Workloads, for a test that plays
	// the kubelet itself.
	NoKubelet bool
	// Audit records requests, for Requests.
	Audit bool
	// Fsync makes etcd sync its writes as in production. Benchmarks need that;
	// tests are faster without.
	Fsync bool
}

// Cluster is a running control plane. Stop and the methods that kill or start
// the API server must not be called concurrently.
type Cluster struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config has the same credentials, and no client-side rate limit.
	Config *rest.Config
	// Client is made from Config.
	Client kubernetes.Interface

	dir       string
	temporary bool
	apiArgs   []string
	apiServer *Process
	others    []*Process
}

// Start returns a control plane that is ready for use. ctx bounds only the
// start; the processes run until Stop.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{temporary: options.Dir == ""}
	var err error
	if c.temporary {
		c.dir, err = os.MkdirTemp("", "flotilla-cluster-")
	} else if c.dir, err = filepath.Abs(options.Dir); err == nil {
		err = os.MkdirAll(c.dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if err := c.start(ctx, options); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start a control plane: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options Options) error {
	etcdURL, peerURL, addr := "http://"+FreeAddr(), "http://"+FreeAddr(), FreeAddr()
	_, err := c.run("etcd", nil,
		"--data-dir="+c.path("etcd"),
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		fmt.Sprint("--unsafe-no-fsync=", !options.Fsync),
		"--log-level=warn",
	)
	if err != nil {
		return err
	}
	if err := c.writeCredentials(addr); err != nil {
		return err
	}

	host, port, _ := net.SplitHostPort(addr)
	c.apiArgs = []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--endpoint-reconciler-type=none",
		"--tls-cert-file=" + c.path(certFile), "--tls-private-key-file=" + c.path(keyFile),
		"--token-auth-file=" + c.path(tokenFile), "--authorization-mode=RBAC",
		"--service-account-issuer=https://" + addr,
		"--service-account-key-file=" + c.path(keyFile), "--service-account-signing-key-file=" + c.path(keyFile),
		"--allow-privileged",
		// The API server dials webhooks' Services and the Node: both must be loopback.
		"--service-cluster-ip-range=127.96.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
		"--profiling=false",
	}
	if !options.Workloads {
		// No controller would make the default account, or lift these finalizers.
		c.apiArgs = append(c.apiArgs, "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection")
	} else {
		// No controller would lift the taint of a new Node.
		c.apiArgs = append(c.apiArgs, "--disable-admission-plugins=TaintNodesByCondition")
	}
	if options.Audit {
		if err := c.enableAudit(); err != nil {
			return err
		}
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	if options.Workloads {
		return c.startWorkloads(ctx, options)
	}
	return nil
}

// Stop kills every process of the control plane. It may be called again.
func (c *Cluster) Stop() {
	c.KillAPIServer()
	for _, p := range slices.Backward(c.others) {
		p.Kill()
	}
	if c.temporary {
		_ = os.RemoveAll(c.dir)
	}
}

// KillAPIServer is kill -9 of the API server. etcd keeps the data.
func (c *Cluster) KillAPIServer() { c.apiServer.Kill() }

// StartAPIServer undoes KillAPIServer, at the same address, and waits until
// the API server is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	p, err := c.startTool("kube-apiserver", nil, c.apiArgs)
	if err != nil {
		return err
	}
	c.apiServer = p
	return p.Await(ctx, func(ctx context.Context) error {
		if err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		// Readiness doesn't cover the namespaces that a new cluster is given.
		_, err := c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}

// RestartAPIServer is KillAPIServer, then StartAPIServer.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.KillAPIServer()
	return c.StartAPIServer(ctx)
}

// run starts a tool that lives until Stop.
func (c *Cluster) run(tool string, env []string, args ...string) (*Process, error) {
	p, err := c.startTool(tool, env, args)
	if err == nil {
		c.others = append(c.others, p)
	}
	return p, err
}

func (c *Cluster) startTool(tool string, env, args []string) (*Process, error) {
	path, err := Tool(tool)
	if err != nil {
		return nil, err
	}
	// Short-lived control planes have memory to spare, and tests are short of CPU.
	env = append(env, "GOGC=300")
	return Command{Path: path, Args: args, Env: env, Log: c.path(tool + ".log")}.Start()
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) write(name, content string) error {
	return os.WriteFile(c.path(name), []byte(content), 0o600)
}

// PIDs returns the IDs of the control plane's processes.
func (c *Cluster) PIDs() []int {
	pids := []int{c.apiServer.PID()}
	for _, p := range c.others {
		pids = append(pids, p.PID())
	}
	return pids
}
