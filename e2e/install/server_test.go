package install_test

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/pki"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestKubernetesDriversWorkWithTheirRolesAndOutliveAReset(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"secret", "configmap", "crd"} {
		t.Run(driver, func(t *testing.T) {
			s := newSite(t, "in-"+driver)
			s.flotilla.OK(s.in("init", "--storage", driver)...)
			s.flotilla.OK("cluster", "add", "remembered")
			s.flotilla.OK("cluster", "add", "forgotten")
			s.flotilla.OK("cluster", "remove", "forgotten")
			s.want("a right beyond the store", s.may("flotilla-server", "list", "secrets", s.namespace), fmt.Sprint(driver == "secret"))
			s.flotilla.OK(s.in("reset")...)
			s.flotilla.OK(s.in("init")...)
			s.want("clusters", fleettest.JSON[[]struct{ Name string }](s.flotilla, "cluster", "list"), "[{remembered}]")
		})
	}
}

func TestALoadBalancersAddressIsFoundAndUsed(t *testing.T) {
	s := newSite(t, "balanced")
	done := fleettest.JSON[outcome](s.flotilla, s.in("init", "--service-type", "LoadBalancer", "--local-cluster", "hub")...)
	service, err := cluster.Client.CoreV1().Services(s.namespace).Get(t.Context(), "flotilla-server", metav1.GetOptions{})
	s.check(err)
	s.want("the way in", fmt.Sprint(done.Address, " ", done.PortForward, done.InClusterOnly), service.Status.LoadBalancer.Ingress[0].IP+":44134 false false")
	s.want("a second init", fleettest.JSON[outcome](s.flotilla, s.in("init", "--service-type", "LoadBalancer")...).Objects, "[]")
	s.restricted("balanced-shop")
	s.want("history", s.release("hub", "balanced-shop", "one"), "1 deployed")
}

func TestAnAddressThatDoesNotAnswerYetLeavesAWorkingCLI(t *testing.T) {
	s := newSite(t, "advertised")
	address := testbed.FreeAddr()
	done := fleettest.JSON[outcome](s.flotilla, s.in("init", "--advertise", address)...)
	s.want("the way in", fmt.Sprint(done.Address, " ", done.PortForward, done.InClusterOnly), address+" true false")
	s.flotilla.OK("cluster", "list")
	s.dashboardOpens()
}

func TestReplicasShareADatabaseAndABroker(t *testing.T) {
	s := newSite(t, "replicas")
	postgres, err := testbed.StartPostgres(t.Context())
	s.check(err)
	defer postgres.Stop()
	url, err := postgres.NewDatabase(t.Context())
	s.check(err)
	program, err := testbed.BuildNATS(t.Context())
	s.check(err)
	address := testbed.FreeAddr()
	host, port, _ := net.SplitHostPort(address)
	nats, err := testbed.Command{Path: program, Args: []string{"-a", host, "-p", port, "--auth", "broker-token"}, Log: filepath.Join(t.TempDir(), "log")}.Start()
	s.check(err)
	defer nats.Kill()
	s.restricted(s.namespace)
	s.secret("database", map[string]string{"url": url})
	s.secret("broker", map[string]string{"FLOTILLA_NATS_TOKEN": "broker-token"})

	s.flotilla.OK(s.in("init", "--storage", "postgres", "--postgres-secret", "database", "--replicas", "2", "--nats-url", "nats://"+address, "--nats-secret", "broker")...)
	fleettest.Mentions(t, fmt.Sprint(s.remains()), "poddisruptionbudgets/flotilla-server")
	s.want("administrators' tokens", len(fleettest.JSON[[]struct{}](s.flotilla, "token", "list")), "1")
	s.flotilla.OK(s.in("cluster", "add", "port")...)
	s.restricted("replicas-shop")
	s.want("history", s.release("port", "replicas-shop", "one"), "1 deployed")
	s.flotilla.OK("cluster", "remove", "port", kubeContext)
	s.flotilla.OK(s.in("reset")...)
}

func TestTheOperatorsCertificatesAndAccount(t *testing.T) {
	s := newSite(t, "operator")
	authority := pki.NewAuthority("operator")
	server, user := authority.Server("hub"), authority.User("ops", 48*time.Hour)
	dir := t.TempDir()
	// As an editor on Windows saves it.
	fleettest.Files{"ca": authority.Cert, "cert": "\ufeff" + strings.ReplaceAll(server.Cert, "\n", "\r\n"), "key": server.Key, "me": user.Cert, "me.key": user.Key}.Write(t, dir)
	file := func(name string) string { return filepath.Join(dir, name) }
	fleettest.Mentions(t, s.flotilla.Fails(s.in("init", "--tls-cert", file("cert"), "--tls-key", file("me.key"))...), "does not match")

	line := s.in("init", "--tls-cert", file("cert"), "--tls-key", file("key"), "--tls-client-ca", file("ca"), "--tls-verify", "--service-account", "ours")
	fleettest.Mentions(t, s.flotilla.Fails(line...), "ServiceAccount operator/ours does not exist")
	s.restricted(s.namespace)
	_, err := cluster.Client.CoreV1().ServiceAccounts(s.namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "ours"}}, metav1.CreateOptions{})
	s.check(err)
	s.flotilla.OK(append(line, "--wait=false")...)
	if made := fmt.Sprint(s.remains()); strings.Contains(made, "role") {
		t.Errorf("a supplied account was given roles: %s", made)
	}
	s.diagnosed("CrashLoopBackOff", "forbidden")
	s.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ours, namespace: operator},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: ours}]}`)

	out := s.flotilla.Exits(0, line...)
	fleettest.Mentions(t, out.Stderr, "--client-cert")
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "list"), "certificate")
	s.flotilla.OK(s.in("init", "--client-cert", file("me"), "--client-key", file("me.key"))...)
	s.flotilla.OK(s.in("cluster", "add", "quay")...)
	faults, status := s.doctor("-n", s.namespace)
	s.want("doctor's status", status, "0")
	fleettest.Mentions(t, faults, "your client certificate expires in", "the operator's certificate", "flotilla init --upgrade --tls-cert")

	// A client that trusts only the operator's authority is served its certificate.
	s.flotilla.OK("cluster", "list", "--ca-cert", file("ca"), "--server", "127.0.0.1:44134", "--port-forward", s.namespace,
		"--token", s.adminToken(), "--client-cert", file("me"), "--client-key", file("me.key"))

	s.flotilla.OK("cluster", "remove", "quay", kubeContext)
	s.flotilla.OK(s.in("reset")...)
	s.want("what remains", s.remains(),
		"[serviceaccounts/ours secrets/flotilla-admin secrets/flotilla-root-key configmaps/flotilla-server-storage persistentvolumeclaims/flotilla-server rolebindings/ours]")
}

func (s site) adminToken() string {
	s.Helper()
	secret, err := cluster.Client.CoreV1().Secrets(s.namespace).Get(s.Context(), "flotilla-admin", metav1.GetOptions{})
	s.check(err)
	_, token, _ := strings.Cut(string(secret.Data["admin.yaml"]), "\ntoken: ")
	return strings.TrimSpace(token)
}

// diagnosed waits until doctor fails with all the parts.
func (s site) diagnosed(parts ...string) {
	s.Helper()
	fleettest.Eventually(s.T, func() error {
		faults, status := s.doctor(s.in()...)
		for _, part := range parts {
			if status != 1 || !strings.Contains(faults, part) {
				return fmt.Errorf("status %d, and no %q in:\n%s", status, part, faults)
			}
		}
		return nil
	})
}

func TestAFailedInitNamesItsCauseAndIsMendedByAnother(t *testing.T) {
	s := newSite(t, "broken")
	fleettest.Mentions(t, s.flotilla.Fails(s.in("init", "--storage", "secret", "--storage-size", "1Gi")...), "secret has none")
	s.flotilla.OK(s.in("init", "--storage-class", "absent", "--image", "localhost/absent", "--wait=false")...)
	s.diagnosed("PersistentVolumeClaim broken/flotilla-server is not ready", "storage class absent does not exist")

	// No history can be lost, as the server has never run.
	s.flotilla.OK(s.in("init", "--upgrade", "--storage", "secret", "--wait=false")...)
	s.diagnosed("ImagePullBackOff", "make images")
	fleettest.Mentions(t, s.flotilla.Fails(s.in("init", "--timeout", "8s")...), "stopped waiting", "ImagePullBackOff", "--image")

	s.flotilla.OK(s.in("init", "--upgrade", "--image", nextServer)...)
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "add", "late", "--wait"), "need --kube-context")
	s.flotilla.OK(s.in("cluster", "add", "late", "--image", "localhost/absent", "--wait=false")...)
	s.diagnosed("no agent has joined: late", "the agent of cluster late", "ImagePullBackOff")
	s.want("the second try", fleettest.JSON[outcome](s.flotilla, s.in("cluster", "add", "late", "--image", nextAgent)...).State, "online")
}
