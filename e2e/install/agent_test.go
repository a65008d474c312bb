package install_test

import (
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/version"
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

func TestScopedAgentsShareAClusterAndANamespace(t *testing.T) {
	hub := newSite(t, "scoped-hub")
	hub.flotilla.OK(hub.in("init")...)
	hub.want("the server's rights", fmt.Sprint(hub.may("flotilla-server", "list", "secrets", hub.namespace), hub.may("flotilla-server", "create", "pods", hub.namespace),
		hub.may("flotilla-server", "create", "secrets", "default")), "false false false")
	s := hub
	s.namespace = "scoped"

	fleettest.Mentions(t, s.flotilla.Fails(s.in("cluster", "add", "shop", "--namespaces", "scoped")...), "the agent's own")
	fleettest.Mentions(t, s.flotilla.Fails(s.in("cluster", "add", "shop", "--namespaces", "")...), "must not be empty")
	s.want("clusters after refusals", strings.TrimSpace(s.flotilla.OK("cluster", "list", "-o", "json")), "[]")

	s.flotilla.OK(s.in("cluster", "add", "shop", "--namespaces", "scoped-a,scoped-b")...)
	const account = "flotilla-agent-shop"
	s.want("the agent's rights", fmt.Sprint(s.may(account, "create", "pods", "scoped-b"), s.may(account, "get", "secrets", "default"),
		s.may(account, "create", "pods", s.namespace), s.may(account, "list", "namespaces", ""), s.may(account, "get", "secrets", hub.namespace)), "true false false false false")
	s.want("history", s.release("shop", "scoped-a", "one"), "1 deployed")
	for _, outside := range []string{"default", s.namespace} {
		fleettest.Mentions(t, s.flotilla.Fails("install", "web", s.chart("one"), "--cluster", "shop", "-n", outside), "permission denied")
	}

	// This one has no right to write, and acts as an account that has.
	out, err := s.flotilla.Run(t.Context(), s.in("cluster", "add", "cart", "--namespaces", "scoped-c", "--default-service-account", "deployer")...)
	s.check(err)
	fleettest.Mentions(t, out.Stderr, "a namespace of its own")
	s.want("its own right", s.may("flotilla-agent-cart", "create", "configmaps", "scoped-c"), "false")
	_, err = cluster.Client.CoreV1().ServiceAccounts("scoped-c").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}}, metav1.CreateOptions{})
	s.check(err)
	_, err = cluster.Client.RbacV1().RoleBindings("scoped-c").Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "deployer"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "admin"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "deployer", Namespace: "scoped-c"}},
	}, metav1.CreateOptions{})
	s.check(err)
	s.want("history", s.release("cart", "scoped-c", "one"), "1 deployed")

	fleettest.Mentions(t, s.flotilla.Fails("cluster", "upgrade", "shop"), "is scoped", "--kube-context")
	s.flotilla.OK("cluster", "upgrade", "shop", kubeContext, "--namespaces", "scoped-a", "--image", nextAgent)
	s.want("the image", s.pod(account).Spec.Containers[0].Image, nextAgent)
	s.want("the right that was dropped", s.may(account, "create", "pods", "scoped-b"), "false")
	s.want("history", s.release("shop", "scoped-a", "two"), "1 superseded, 2 deployed")

	// Whoever can write Secrets in a namespace can forge a release's record there.
	forger := s
	forger.namespace = "scoped-a"
	forged := s.flotilla.OK("cluster", "add", "forged", "--manifest", "-n", forger.namespace)
	forger.apply(forged[strings.LastIndex(forged, "---\n"):])
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "upgrade", "forged", kubeContext), "would get ClusterRoleBinding")
	s.want("the forger's right", forger.may("flotilla-agent-forged", "list", "namespaces", ""), "false")

	s.flotilla.OK("cluster", "remove", "shop", kubeContext)
	s.want("the neighbour's history", s.release("cart", "scoped-c", "two"), "1 superseded, 2 deployed")
	s.flotilla.OK("cluster", "remove", "cart", kubeContext)
	s.want("what remains", s.remains(), "[]")
}

func TestAPrintedDaemonSetIsAnInstallationLikeAnyOther(t *testing.T) {
	s := newSite(t, "printed")
	s.restricted(s.namespace)
	s.apply(s.flotilla.OK("init", "--dry-run", "-n", s.namespace, "--history-max", "3"))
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

	s.flotilla.OK("cluster", "remove", "dock", kubeContext)
	s.helm.OK("uninstall", "flotilla-server", "-n", s.namespace)
	if left := fmt.Sprint(s.remains()); strings.Contains(left, "dock") || !strings.Contains(left, "persistentvolumeclaims/") {
		t.Errorf("want the history and nothing of the agent, and found %s", left)
	}
}
