// Package scope_test runs the built agent under service accounts that have only
// the rights that docs/scope.md lists, beside one real API server. No controller
// runs, so the tests' charts have no workloads.
package scope_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	os.Exit(fleettest.Main(m, fleet.Options{Paths: []fleet.Path{fleet.Local}}, &shared))
}

func rule(group, resources, verbs string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Split(resources, ","), Verbs: strings.Split(verbs, ",")}
}

// site is an agent's namespace and account, with the rights that it needs there.
type site struct {
	*fleettest.Scope
	t          *testing.T
	kubeconfig string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{Scope: fleettest.NewScope(t, shared, fleet.Local), t: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	accounts := s.Client.CoreV1().ServiceAccounts(s.Namespace)
	_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "agent"}}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	token, err := accounts.CreateToken(t.Context(), "agent", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	config, err := clientcmd.LoadFromFile(s.Kubeconfig)
	fleettest.Check(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token = token.Status.Token
	fleettest.Check(t, clientcmd.WriteToFile(*config, s.kubeconfig))
	s.grant(s.agent(), s.Namespace, rule("", "secrets", "get,list,watch,create,update"), rule("coordination.k8s.io", "leases", "get,create,update"))
	return s
}

func account(namespace, name string) string { return "system:serviceaccount:" + namespace + ":" + name }

func (s *site) agent() string { return account(s.Namespace, "agent") }

// namespace returns a new one, in which the agent has the rules.
func (s *site) namespace(rules ...rbacv1.PolicyRule) *fleettest.Scope {
	apps := fleettest.NewScope(s.t, shared, fleet.Local)
	if len(rules) > 0 {
		s.grant(s.agent(), apps.Namespace, rules...)
	}
	return apps
}

// grant gives a user rules in a namespace or, given none, everywhere, and waits
// until they are in force.
func (s *site) grant(user, namespace string, rules ...rbacv1.PolicyRule) {
	s.t.Helper()
	ctx, rbac, create := s.t.Context(), s.Client.RbacV1(), metav1.CreateOptions{}
	meta, subjects := metav1.ObjectMeta{Name: strings.ToLower(rand.Text())}, []rbacv1.Subject{{Kind: "User", Name: user}}
	role := rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}
	_, err := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, create)
	fleettest.Check(s.t, err)
	if namespace == "" {
		_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}, create)
	} else {
		_, err = rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}, create)
	}
	fleettest.Check(s.t, err)
	action := &authorizationv1.ResourceAttributes{Namespace: namespace, Group: rules[0].APIGroups[0], Resource: rules[0].Resources[0], Verb: rules[0].Verbs[0]}
	fleettest.Eventually(s.t, func() error {
		review, err := s.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx,
			&authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: action}}, create)
		if err == nil && !review.Status.Allowed {
			err = fmt.Errorf("%s may not yet %s", user, action)
		}
		return err
	})
}

// add registers a cluster, and returns its name and token.
func (s *site) add() (name, token string) {
	name = "c-" + strings.ToLower(rand.Text()[:8])
	token, err := shared.AddCluster(s.t.Context(), name)
	fleettest.Check(s.t, err)
	return name, token
}

// launch starts an agent, and doesn't wait for it.
func (s *site) launch(name, token string, env []string, args ...string) *fleet.Daemon {
	agent := shared.Agent(name, append([]string{"--join", token, "--kubeconfig", s.kubeconfig, "--namespace", s.Namespace}, args...)...)
	agent.Command.Env = env
	return fleettest.Launch(s.t, agent)
}

// join starts an agent for a new cluster, and returns that one's name.
func (s *site) join(args ...string) string {
	name, token := s.add()
	s.online(name, s.launch(name, token, nil, args...))
	return name
}

func (s *site) online(name string, agent *fleet.Daemon) {
	s.t.Helper()
	fleettest.Check(s.t, agent.AwaitReady(s.t.Context()))
	fleettest.Check(s.t, shared.AwaitState(s.t.Context(), name, "online"))
}

// cli is flotilla aimed at a cluster and a namespace.
func (s *site) cli(cluster, namespace string) fleettest.Tool {
	return fleettest.NewTool(s.t, shared.CLI.With("--cluster", cluster, "-n", namespace))
}

// denied checks that a refusal says so, and has the parts.
func (s *site) denied(output string, parts ...string) {
	s.t.Helper()
	fleettest.Mentions(s.t, output, append(parts, "permission denied")...)
}

// chart has the ConfigMap "app" and any further templates.
func (s *site) chart(templates ...string) string {
	return fleettest.Chart(s.t, fleettest.Files{"templates/all.yaml": strings.Join(
		append([]string{fleettest.ConfigMap("app", `{{ .Values.value | default "1" | quote }}`)}, templates...), "\n---\n")})
}

// fleetFile writes one whose releases are given as the insides of YAML maps.
func (s *site) fleetFile(releases ...string) string {
	return fleettest.File(s.t, "releases:\n- {"+strings.Join(releases, "}\n- {")+"}\n")
}

// wantNothing checks that a namespace doesn't have the chart's ConfigMap.
func (s *site) wantNothing(namespace string) {
	s.t.Helper()
	if _, err := s.Client.CoreV1().ConfigMaps(namespace).Get(s.t.Context(), "app", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		s.t.Fatalf("ConfigMap %s/app: %v, want it missing", namespace, err)
	}
}

// wantCorrected deletes the chart's ConfigMap, and waits until it is back.
func (s *site) wantCorrected(namespace string) {
	s.t.Helper()
	configMaps := s.Client.CoreV1().ConfigMaps(namespace)
	fleettest.Check(s.t, configMaps.Delete(s.t.Context(), "app", metav1.DeleteOptions{}))
	fleettest.Eventually(s.t, func() error {
		_, err := configMaps.Get(s.t.Context(), "app", metav1.GetOptions{})
		return err
	})
}

func lookup(kind, namespace, name string) string {
	return fleettest.ConfigMap("found", fmt.Sprintf(`{{ lookup "v1" %q %q %q | toJson | quote }}`, kind, namespace, name))
}

const hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade,test'}}}"
