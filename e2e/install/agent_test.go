package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/internal/version"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// may asks the API server about an account of the site's namespace.
func (s site) may(account, verb, resource, namespace string) bool {
	s.Helper()
	review, err := cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(s.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + s.namespace + ":" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Resource: resource, Namespace: namespace},
		},
	}, metav1.CreateOptions{})
	s.check(err)
	return review.Status.Allowed
}

// apply stands for kubectl apply.
func (s site) apply(text string) {
	s.Helper()
	objects, err := manifest.Parse(text, "output")
	s.check(err)
	for _, o := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
		_, err := dynamic.NewForConfigOrDie(cluster.Config).Resource(resource).Namespace(o.GetNamespace()).
			Apply(s.Context(), o.GetName(), &o.Unstructured, metav1.ApplyOptions{FieldManager: "kubectl"})
		s.check(err)
	}
}

// allow lets a user or a service account do anything in a namespace.
func (s site) allow(namespace string, subject rbacv1.Subject) {
	s.Helper()
	_, err := cluster.Client.RbacV1().RoleBindings(namespace).Create(s.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "allowed-"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "admin"}, Subjects: []rbacv1.Subject{subject},
	}, metav1.CreateOptions{})
	s.check(err)
}

// forge does what anyone can who writes Secrets in a namespace: it leaves the
// record of an agent's release there, and nothing else of it.
func (s site) forge(clusterName, namespace string) {
	s.Helper()
	agent, err := installer.Agent(nil, clusterName, installer.Options{Namespace: namespace, Values: map[string]any{"join": map[string]any{"existingSecret": "theirs"}}})
	s.check(err)
	objects, err := agent.Manifests(s.Context())
	s.check(err)
	record, err := objects[len(objects)-1].MarshalJSON()
	s.check(err)
	s.apply(string(record))
}

func TestScopedAgentsShareAClusterButNoKeys(t *testing.T) {
	hub := newSite(t, "scoped-hub")
	hub.flotilla.OK(hub.in("init")...)
	hub.want("the server's rights", fmt.Sprint(hub.may("flotilla-server", "list", "secrets", hub.namespace), hub.may("flotilla-server", "create", "pods", hub.namespace),
		hub.may("flotilla-server", "create", "secrets", "default")), "false false false")
	const account = "flotilla-agent-shop"
	s, neighbour := hub, hub
	s.namespace, neighbour.namespace = account, "scoped-cart"

	fleettest.Mentions(t, s.flotilla.Fails(s.in("cluster", "add", "shop", "--namespaces", s.namespace)...), "the agent's own")
	fleettest.Mentions(t, s.flotilla.Fails(s.in("cluster", "add", "shop", "--namespaces", "")...), "must not be empty")
	const rootKey = "could read the keys of the server"
	fleettest.Mentions(t, s.flotilla.Fails(hub.in("cluster", "add", "shop", "--namespaces", "scoped-a")...), rootKey, "a namespace of its own")
	fleettest.Mentions(t, s.flotilla.Fails(s.in("cluster", "add", "shop", "--namespaces", hub.namespace)...), rootKey)
	s.want("clusters after refusals", strings.TrimSpace(s.flotilla.OK("cluster", "list", "-o", "json")), "[]")

	s.flotilla.OK("cluster", "add", "shop", "--namespaces", "scoped-a,scoped-b", kubeContext)
	s.want("the agent's rights", fmt.Sprint(s.may(account, "create", "pods", "scoped-b"), s.may(account, "get", "secrets", "flotilla-system"),
		s.may(account, "create", "pods", s.namespace), s.may(account, "list", "namespaces", ""), s.may(account, "get", "secrets", hub.namespace)), "true false false false false")
	s.want("history", s.release("shop", "scoped-a", "one"), "1 deployed")
	for _, outside := range []string{"default", s.namespace} {
		fleettest.Mentions(t, s.flotilla.Fails("install", "web", s.chart("one"), "--cluster", "shop", "-n", outside), "permission denied")
	}
	for _, later := range [][]string{{"init"}, {"cluster", "add", "wide"}} {
		fleettest.Mentions(t, s.flotilla.Fails(s.in(later...)...), "the agent of cluster shop", "could read the keys", "another namespace")
	}

	// This one has no right to write, and acts as an account that has.
	s.flotilla.OK(neighbour.in("cluster", "add", "cart", "--namespaces", "scoped-c", "--default-service-account", "deployer")...)
	s.want("its own right", neighbour.may("flotilla-agent-cart", "create", "configmaps", "scoped-c"), "false")
	_, err := cluster.Client.CoreV1().ServiceAccounts("scoped-c").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}}, metav1.CreateOptions{})
	s.check(err)
	s.allow("scoped-c", rbacv1.Subject{Kind: "ServiceAccount", Name: "deployer", Namespace: "scoped-c"})
	s.want("history", s.release("cart", "scoped-c", "one"), "1 deployed")

	// A forged record gets no rights, and doesn't hold back the agent after it.
	forger := s
	forger.namespace = "scoped-b"
	s.forge("forged", forger.namespace)
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "upgrade", "shop"), "is scoped", "--kube-context")
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "upgrade", "shop", kubeContext, "--namespaces", "scoped-a,"+hub.namespace), rootKey)
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "upgrade", "forged", "shop", kubeContext, "--image", nextAgent), "would get ClusterRoleBinding")
	s.want("the forger's right", forger.may("flotilla-agent-forged", "list", "namespaces", ""), "false")
	s.want("the image", s.pod(account).Spec.Containers[0].Image, nextAgent)
	faults, _ := s.doctor(s.in()...)
	fleettest.Mentions(t, faults, "could read the keys of the agent of cluster forged")

	s.flotilla.OK("cluster", "upgrade", "shop", kubeContext, "--namespaces", "scoped-a")
	s.want("the right that was dropped", s.may(account, "create", "pods", "scoped-b"), "false")
	s.want("history", s.release("shop", "scoped-a", "two"), "1 superseded, 2 deployed")

	// The CLI knows where it has put the agent.
	s.flotilla.OK("cluster", "remove", "shop")
	s.want("what remains", s.remains(), "[]")
	s.want("the neighbour's history", s.release("cart", "scoped-c", "two"), "1 superseded, 2 deployed")
	s.flotilla.OK("cluster", "remove", "cart", kubeContext)
	s.want("what remains of the neighbour", neighbour.remains(), "[]")
}

func TestRemovingTrustsNoContextThatLeadsElsewhereNow(t *testing.T) {
	s := newSite(t, "moved")
	s.flotilla.OK(s.in("init")...)
	text, err := os.ReadFile(cluster.Kubeconfig)
	s.check(err)
	dir := t.TempDir()
	fleettest.Files{"config": string(text)}.Write(t, dir)
	s.flotilla.OK("cluster", "add", "yard", "-n", s.namespace, "--kubeconfig", filepath.Join(dir, "config"), "--image", "localhost/absent", "--wait=false")
	// Without -n, another attempt goes where the first has.
	s.want("the second try", fleettest.JSON[struct{ Namespace string }](s.flotilla, "cluster", "add", "yard", "--kubeconfig", filepath.Join(dir, "config"), "--wait=false").Namespace, s.namespace)

	fleettest.Files{"config": strings.ReplaceAll(string(text), cluster.Config.Host, "https://"+testbed.FreeAddr())}.Write(t, dir)
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "remove", "yard"), "its agent revoked", "now leads to", "--kube-context")
	s.want("clusters", strings.TrimSpace(s.flotilla.OK("cluster", "list", "-o", "json")), "[]")
	fleettest.Mentions(t, s.flotilla.OK("cluster", "remove", "yard", kubeContext), "deleted   Deployment")
}

func TestAPrintedDaemonSetIsAnInstallationLikeAnyOther(t *testing.T) {
	s := newSite(t, "printed")
	s.restricted(s.namespace)
	printed := s.flotilla.OK("init", "--dry-run", "-n", s.namespace, "--history-max", "3")
	// All but the record, as an init leaves it that is killed before its last step.
	s.apply(printed[:strings.LastIndex(printed, "---\n")])
	fleettest.Mentions(t, s.flotilla.OK(s.in("reset")...), "deleted   Deployment", "deleted   Role ")
	s.apply(printed)
	s.want("init over what was applied", fleettest.JSON[outcome](s.flotilla, s.in("init")...).Objects, "[]")

	s.apply(s.flotilla.OK("cluster", "add", "ship", "--manifest", "--daemonset", "--transport", "nats", "-n", s.namespace))
	s.online("ship")
	s.want("the Pod's owner", s.pod("flotilla-agent-ship").OwnerReferences[0].Kind, "DaemonSet")
	fleettest.Mentions(t, s.flotilla.OK("cluster", "show", "ship"), "TRANSPORT: nats")
	s.flotilla.OK("cluster", "upgrade", "ship", "--image", nextAgent)
	s.want("the image", s.pod("flotilla-agent-ship").Spec.Containers[0].Image, nextAgent)

	before := s.pod("flotilla-agent-ship").UID
	s.flotilla.OK("cluster", "add", "ship", "--reissue", kubeContext)
	if pod := s.pod("flotilla-agent-ship"); pod.UID == before || pod.Spec.Containers[0].Image != nextAgent {
		t.Errorf("after a new token, the Pod is the old one or has lost its image %s", pod.Spec.Containers[0].Image)
	}
	s.restricted("printed-shop")
	s.want("history", s.release("ship", "printed-shop", "one"), "1 deployed")
}

func TestPlainHelmAndTheInstallerTakeTurns(t *testing.T) {
	s := newSite(t, "helm")
	const server, agent = "../../deploy/charts/flotilla-server", "../../deploy/charts/flotilla-agent"
	s.restricted(s.namespace)
	s.helm.OK("lint", "--strict", server)
	s.helm.OK("lint", "--strict", agent, "--set", "join.existingSecret=join")
	s.helm.OK("install", "flotilla-server", server, "-n", s.namespace, "--wait", "--set", "image.tag="+version.String())
	s.flotilla.OK(s.in("init")...)
	token := fleettest.JSON[struct{ JoinToken string }](s.flotilla, "cluster", "add", "dock").JoinToken
	s.helm.OK("install", "flotilla-agent-dock", agent, "-n", s.namespace, "--wait", "--set", "join.token="+token+",image.tag="+version.String())
	s.online("dock")

	s.flotilla.OK(s.in("init", "--upgrade", "--set", "service.annotations.by=installer")...)
	s.helm.OK("upgrade", "flotilla-server", server, "-n", s.namespace, "--reuse-values", "--set", "service.annotations.then=helm")
	s.want("Helm's history", fleettest.History(fleettest.NewTool(t, s.helm.With("-n", s.namespace)), "flotilla-server"), "1 superseded, 2 superseded, 3 deployed")
	service, err := cluster.Client.CoreV1().Services(s.namespace).Get(t.Context(), "flotilla-server", metav1.GetOptions{})
	s.check(err)
	s.want("both changes", service.Annotations["by"]+" "+service.Annotations["then"], "installer helm")

	out := s.flotilla.Exits(0, "cluster", "remove", "dock")
	fleettest.Mentions(t, out.Stderr, "still there", "flotilla cluster remove dock --kube-context")
	s.flotilla.OK("cluster", "remove", "dock", kubeContext)
	s.helm.OK("uninstall", "flotilla-server", "-n", s.namespace)
	if left := fmt.Sprint(s.remains()); strings.Contains(left, "dock") || !strings.Contains(left, "persistentvolumeclaims/") {
		t.Errorf("want the history and nothing of the agent, and found %s", left)
	}
}
