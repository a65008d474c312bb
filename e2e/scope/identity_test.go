package scope_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}"

// impersonator is all that an agent which acts as others needs in a namespace.
func impersonator() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{rule("", "secrets", "list,watch"), rule("", "serviceaccounts", "impersonate")}
}

func TestAServiceAccountHasTheLastWord(t *testing.T) {
	s := newSite(t)
	agent := s.namespace(impersonator()...)
	name := s.join("--namespaces", agent.Namespace, "--default-service-account", "weak")
	for cluster, apps := range map[string]*fleettest.Scope{name: agent, fleet.Local.ClusterName(): s.namespace()} {
		cli, deployer := s.cli(cluster, apps.Namespace), account(apps.Namespace, "deployer")
		s.grant(deployer, apps.Namespace, rule("", "configmaps,secrets", "*"))
		s.denied(cli.Fails("install", "web", s.chart(), "--service-account", "nobody", "--helm-record=false"),
			account(apps.Namespace, "nobody"), "cannot get", "ConfigMap "+apps.Namespace+"/app")
		s.denied(cli.Fails("template", "web", s.chart(lookup("Pod", apps.Namespace, "")), "--service-account", "deployer"), deployer, "cannot list")
		cli.OK("install", "web", s.chart(hook), "--service-account", "deployer", "--wait")
		// The release keeps its account.
		s.denied(cli.Fails("upgrade", "web", s.chart(service)), deployer, "Service "+apps.Namespace+"/web")
		s.denied(cli.Fails("test", "web", "--service-account", "nobody"), account(apps.Namespace, "nobody"))
		s.denied(cli.Fails("uninstall", "web", "--service-account", "nobody"), account(apps.Namespace, "nobody"))
		out, _ := cli.Run(t.Context(), "plan", "-f", s.fleetFile(fmt.Sprintf("name: web, chart: %s, clusters: [%s], serviceAccount: nobody", s.chart(), cluster)))
		s.denied(out.Stdout, account(apps.Namespace, "nobody"))
		cli.OK("upgrade", "web", s.chart(), "--set", "value=2")
	}
	cli := s.cli(name, agent.Namespace)
	s.denied(cli.Fails("upgrade", "web", s.chart(), "--service-account="), account(agent.Namespace, "weak"))
	fleettest.Mentions(t, cli.Fails("upgrade", "web", s.chart(), "--service-account", "other/admin"), "the name alone")
	cli.OK("uninstall", "web")
	s.wantNothing(agent.Namespace)
}

func TestTheAgentsOwnAccountCannotBeNamed(t *testing.T) {
	s := newSite(t)
	s.grant(s.agent(), "", rule("*", "*", "*"))
	home := s.namespace().Namespace
	name := s.join("--default-service-account", "weak", "--namespace", home)
	s.denied(s.cli(name, s.Namespace).Fails("install", "web", s.chart(), "--service-account", "agent"), "--default-service-account", "the agent's own")
	s.denied(s.cli(name, home).Fails("install", "web", s.chart()), "--default-service-account", "own namespace")
}

func TestUsersAreImpersonated(t *testing.T) {
	s := newSite(t)
	apps := s.namespace(append(impersonator(), rule("", "configmaps", "get,list"))...)
	s.grant(s.agent(), "", rule("", "users,groups", "impersonate"))
	cli := s.cli(s.join("--namespaces", apps.Namespace, "--impersonate-users", "--drift-interval", "200ms"), apps.Namespace)
	const user = "flotilla:admin"

	s.denied(cli.Fails("install", "web", s.chart()), user, "cannot create Secrets")
	s.grant(account(apps.Namespace, "deployer"), apps.Namespace, rule("*", "*", "*"))
	s.denied(cli.Fails("install", "web", s.chart(), "--service-account", "deployer"), user, "cannot impersonate")
	s.grant(user, apps.Namespace, rule("", "configmaps,secrets", "*"))
	cli.OK("install", "web", s.chart(hook), "--wait", "--drift", "correct")
	fleettest.Mentions(t, cli.OK("status", "web"), "app")
	// The agent may not write, so this is done as the user who installed.
	s.wantCorrected(apps.Namespace)
	s.denied(cli.Fails("upgrade", "web", s.chart(service)), user)
	apps.Helm.OK("install", "old", fleettest.Chart(t, nil))
	cli.OK("adopt", "old")
	s.grant(user, apps.Namespace, rule("", "serviceaccounts", "impersonate"))
	cli.OK("upgrade", "web", s.chart(service), "--service-account", "deployer")
}

func TestHelmsRecordsAreReadAsWhoPlans(t *testing.T) {
	s := newSite(t)
	apps := s.namespace(impersonator()...)
	s.grant(s.agent(), "", rule("", "users,groups", "impersonate"))
	cluster := s.join("--namespaces", apps.Namespace, "--impersonate-users")
	as := func(user string) fleettest.Tool {
		s.grant("flotilla:"+user, apps.Namespace, rule("", "configmaps,secrets", "*"))
		token := fleettest.JSON[struct{ Token string }](fleettest.NewTool(t, shared.CLI), "token", "create", user, "--role", "deployer").Token
		return fleettest.NewTool(t, shared.CLI.WithEnv("FLOTILLA_TOKEN="+token))
	}
	target := []string{"web", s.chart(), "--cluster", cluster, "-n", apps.Namespace}
	author := as("departed")
	author.OK(append([]string{"install"}, target...)...)
	fleettest.Check(t, s.Client.RbacV1().RoleBindings(apps.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.grant(s.agent(), apps.Namespace, impersonator()...)
	heir := as("heir")
	apps.Helm.OK("upgrade", "web", s.chart(), "--set", "value=2")

	heir.OK(append([]string{"upgrade", "--dry-run=server"}, target...)...)
	heir.OK("apply", fleettest.JSON[struct{ ID string }](heir, append([]string{"plan", "--set", "value=3"}, target...)...).ID)
	fleettest.Mentions(t, apps.ConfigMap("app")["value"], "3")
}
