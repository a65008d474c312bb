// Package install_test installs Flotilla as a user would. The API server and its
// controllers are real, and the node is simulated: see package podrunner.
package install_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/podrunner"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/internal/version"
)

const (
	kubeContext = "--kube-context=testbed"
	// The second images run the same programs.
	nextServer = "registry.example.com:5000/flotilla-server:next"
	nextAgent  = "registry.example.com:5000/flotilla-agent:next"
)

var (
	cluster       *testbed.Cluster
	cliPath, helm string
)

func TestMain(m *testing.M) {
	// These tests mostly wait for controllers, so more fit than there are cores.
	_ = flag.Set("test.parallel", "8")
	dir, err := os.MkdirTemp("", "flotilla-install-")
	if err == nil {
		err = run(context.Background(), m, dir)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s\nThe logs are in %s\n", err, dir)
		os.Exit(1)
	}
	_ = os.RemoveAll(dir)
}

func run(ctx context.Context, m *testing.M, dir string) (err error) {
	images := map[string]string{}
	for program, next := range map[string]string{"flotilla-server": nextServer, "flotilla-agent": nextAgent} {
		if images[next], err = testbed.Build(ctx, program); err != nil {
			return err
		}
		images["localhost/"+program+":"+version.String()] = images[next]
	}
	if cliPath, err = testbed.Build(ctx, "flotilla"); err != nil {
		return err
	}
	if helm, err = testbed.Tool("helm"); err != nil {
		return err
	}
	if cluster, err = testbed.Start(ctx, testbed.Options{Dir: filepath.Join(dir, "cluster"), Workloads: true, NoKubelet: true}); err != nil {
		return err
	}
	defer cluster.Stop()
	node, err := podrunner.Start(ctx, cluster, dir, images)
	if err != nil {
		return err
	}
	defer node.Stop()
	if m.Run() != 0 {
		return errors.New("a test failed")
	}
	return nil
}

// site is one user, with a home of their own, and the namespace of their server.
type site struct {
	*testing.T
	namespace      string
	flotilla, helm fleettest.Tool
}

func newSite(t *testing.T, namespace string) site {
	t.Parallel()
	home := t.TempDir()
	env := []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home, "XDG_CACHE_HOME=" + home, "XDG_DATA_HOME=" + home, "KUBECONFIG=" + cluster.Kubeconfig}
	return site{t, namespace, fleettest.NewTool(t, fleet.Program{Path: cliPath, Env: env}), fleettest.NewTool(t, fleet.Program{Path: helm, Env: env})}
}

// in returns a command line for the site's namespace.
func (s site) in(args ...string) []string { return append(args, kubeContext, "-n", s.namespace) }

func (s site) check(err error) {
	s.Helper()
	fleettest.Check(s.T, err)
}

func (s site) want(what string, got any, want string) {
	s.Helper()
	if text := fmt.Sprint(got); text != want {
		s.Fatalf("%s: got %q, want %q", what, text, want)
	}
}

func (s site) restricted(namespace string) {
	s.Helper()
	_, err := cluster.Client.CoreV1().Namespaces().Create(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	s.check(err)
}

func (s site) secret(name string, data map[string]string) {
	s.Helper()
	_, err := cluster.Client.CoreV1().Secrets(s.namespace).Create(s.Context(),
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data}, metav1.CreateOptions{})
	s.check(err)
}

// pod returns the only one of a release in the site's namespace.
func (s site) pod(release string) (pod corev1.Pod) {
	s.Helper()
	fleettest.Eventually(s.T, func() error {
		list, err := cluster.Client.CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/instance=" + release})
		if err != nil || len(list.Items) != 1 {
			return fmt.Errorf("%d Pods of %s: %w", len(list.Items), release, err)
		}
		pod = list.Items[0]
		return nil
	})
	return pod
}

// remains lists what has something to do with the site's namespace, anywhere,
// apart from what Kubernetes puts there and releases' journals.
func (s site) remains() (names []string) {
	s.Helper()
	for _, resource := range []string{
		"deployments.apps", "daemonsets.apps", "poddisruptionbudgets.policy", "pods", "services", "serviceaccounts", "secrets", "configmaps",
		"persistentvolumeclaims", "leases.coordination.k8s.io", "roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io",
		"clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io",
	} {
		at := schema.ParseGroupResource(resource).WithVersion("v1")
		list, err := metadata.NewForConfigOrDie(cluster.Config).Resource(at).List(s.Context(), metav1.ListOptions{})
		s.check(err)
		for _, o := range list.Items {
			journal := strings.HasPrefix(o.Name, "flotilla.journal.") && !strings.HasPrefix(o.Name, "flotilla.journal."+s.namespace+".flotilla-")
			if (o.Namespace == s.namespace || strings.HasPrefix(o.Name, "flotilla:"+s.namespace+":")) && o.Name != "default" && !journal {
				names = append(names, at.Resource+"/"+o.Name)
			}
		}
	}
	return names
}

// release installs or upgrades a small chart, and returns its history.
func (s site) release(clusterName, namespace, value string) string {
	s.Helper()
	aimed := fleettest.NewTool(s.T, s.flotilla.With("--cluster", clusterName, "-n", namespace))
	aimed.OK("upgrade", "--install", "web", s.chart(value))
	return fleettest.History(aimed, "web")
}

func (s site) chart(value string) string {
	return fleettest.Chart(s.T, fleettest.Files{"templates/map.yaml": fleettest.ConfigMap("web", value)})
}

// online waits for an agent that comes back by itself.
func (s site) online(name string) {
	s.Helper()
	s.await(name, "online")
}

func (s site) await(name, state string) {
	s.Helper()
	fleettest.Eventually(s.T, func() error {
		var shown struct{ State string }
		if err := s.flotilla.JSON(s.Context(), &shown, "cluster", "show", name); err != nil || shown.State != state {
			return fmt.Errorf("cluster %s is %q: %w", name, shown.State, err)
		}
		return nil
	})
}

// doctor returns the findings that are not fine, and the exit status.
func (s site) doctor(args ...string) (string, int) {
	out, _ := s.flotilla.Run(s.Context(), append([]string{"doctor"}, args...)...)
	var faults strings.Builder
	for line := range strings.Lines(out.Stdout + out.Stderr) {
		if !strings.HasPrefix(line, "ok ") {
			faults.WriteString(line)
		}
	}
	return faults.String(), out.Status
}

type outcome struct {
	Revision                   int
	Objects                    []struct{ Action, Kind, Name string }
	Address, State             string
	PortForward, InClusterOnly bool
}
