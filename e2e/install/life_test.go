package install_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestFromInitToResetAndBack(t *testing.T) {
	s := newSite(t, "life")
	ctx, core := t.Context(), cluster.Client.CoreV1()
	first := fleettest.JSON[outcome](s.flotilla, s.in("init", "--history-max", "5")...)
	s.want("the way in", fmt.Sprint(first.Address, " ", first.PortForward, first.InClusterOnly), "flotilla-server.life.svc:44134 true true")
	namespace, err := core.Namespaces().Get(ctx, s.namespace, metav1.GetOptions{})
	s.check(err)
	s.want("Pod Security", namespace.Labels["pod-security.kubernetes.io/enforce"], "restricted")

	server := s.pod("flotilla-server")
	again := fleettest.JSON[outcome](s.flotilla, s.in("init")...)
	s.want("a second init", fmt.Sprint(again.Revision, again.Objects, s.pod("flotilla-server").UID == server.UID), "1 [] true")
	fleettest.Mentions(t, s.flotilla.Fails(s.in("init", "--image", nextServer)...), "other settings (image)", "--upgrade")

	s.want("the new cluster", fleettest.JSON[outcome](s.flotilla, s.in("cluster", "add", "edge", "--label", "env=prod")...).State, "online")
	agent := s.pod("flotilla-agent-edge")
	if spec := agent.Spec.String() + s.helm.OK("get", "all", "flotilla-agent-edge", "-n", s.namespace); strings.Contains(spec, "flojoin1_") {
		t.Error("the join token is in the Pod's spec or in the release")
	}
	s.flotilla.OK("cluster", "add", "edge", kubeContext)
	s.want("the agent after a second add", s.pod("flotilla-agent-edge").UID, string(agent.UID))
	s.restricted("life-shop")
	s.want("history", s.release("edge", "life-shop", "one"), "1 deployed")

	s.check(cluster.Client.RbacV1().RoleBindings(s.namespace).Delete(ctx, "flotilla-server", metav1.DeleteOptions{}))
	faults, status := s.doctor("-n", s.namespace)
	s.want("doctor's status", status, "1")
	fleettest.Mentions(t, faults, "RoleBinding life/flotilla-server is missing", "flotilla init --upgrade")
	s.want("what init restores", fleettest.JSON[outcome](s.flotilla, s.in("init")...).Objects, "[{created RoleBinding flotilla-server}]")
	s.want("doctor", fmt.Sprint(s.doctor("-n", s.namespace)), "0")

	s.check(cluster.Client.RbacV1().Roles(s.namespace).Delete(ctx, "flotilla-server", metav1.DeleteOptions{}))
	s.flotilla.OK(s.in("init", "--upgrade", "--image", nextServer)...)
	container := s.pod("flotilla-server").Spec.Containers[0]
	s.want("the image", container.Image, nextServer)
	fleettest.Mentions(t, strings.Join(container.Args, " "), "--history-max=5")
	s.online("edge")

	fleettest.Mentions(t, s.flotilla.Fails("cluster", "remove", "edge", kubeContext, "-n", "default"), "is online", "no agent")
	s.flotilla.OK("cluster", "remove", "edge", kubeContext)
	// What the claim refuses must not come back with the init after the reset.
	fleettest.Mentions(t, s.flotilla.Fails(s.in("init", "--upgrade", "--storage-class", "other")...), "immutable")
	s.flotilla.OK(s.in("reset")...)
	s.want("what remains", s.remains(), "[secrets/flotilla-admin secrets/flotilla-root-key configmaps/flotilla-server-storage persistentvolumeclaims/flotilla-server]")
	fleettest.Mentions(t, s.flotilla.OK(s.in("reset")...), "has no server")
	_, err = core.ConfigMaps("life-shop").Get(ctx, "web", metav1.GetOptions{})
	s.check(err)

	fleettest.Mentions(t, s.flotilla.Fails(s.in("init", "--storage", "secret")...), "is in sqlite", "migrate")
	s.flotilla.OK(s.in("init")...)
	s.flotilla.OK(s.in("cluster", "add", "edge")...)
	s.want("history", s.release("edge", "life-shop", "two"), "1 superseded, 2 deployed")
}

func TestAnAgentUpgradesItselfAndSurvivesABadImage(t *testing.T) {
	s := newSite(t, "self")
	const release = "flotilla-agent-mill"
	s.flotilla.OK(s.in("init")...)
	s.flotilla.OK(s.in("cluster", "add", "mill", "--label", "env=test", "--no-cross-namespace-refs")...)
	s.restricted("self-shop")

	s.flotilla.OK("cluster", "upgrade", "--cluster-selector", "env=test", "--image", nextAgent)
	s.want("history", s.release("mill", "self-shop", "one"), "1 deployed")
	upgraded := s.pod(release)
	s.want("the image", upgraded.Spec.Containers[0].Image, nextAgent)
	fleettest.Mentions(t, strings.Join(upgraded.Spec.Containers[0].Args, " "), "--no-cross-namespace-refs")

	// The same timeout bounds the rollback, which has only to drop the bad Pod.
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "upgrade", "mill", "--image", "localhost/absent", "--timeout", "10s"), "ImagePullBackOff")
	s.want("the Pod", s.pod(release).UID, string(upgraded.UID))
	s.want("history", s.release("mill", "self-shop", "two"), "1 superseded, 2 deployed")
	fleettest.Mentions(t, s.flotilla.Fails("cluster", "upgrade", "mill", "--namespaces", "a"), "--kube-context")

	// The installer and the server take turns with one release.
	s.flotilla.OK("cluster", "upgrade", "mill", kubeContext, "--set", "podLabels.turn=installer")
	s.flotilla.OK("cluster", "upgrade", "--set", "podLabels.next=server")
	last := s.pod(release)
	s.want("settings", fmt.Sprint(last.Labels["turn"], " ", last.Labels["next"], " ", last.Spec.Containers[0].Image), "installer server "+nextAgent)

	s.flotilla.OK("cluster", "remove", "mill")
	if left := fmt.Sprint(s.remains()); strings.Contains(left, "mill") {
		t.Errorf("the agent has left something: %s", left)
	}
	s.flotilla.OK(s.in("cluster", "add", "mill")...)
	s.flotilla.OK("cluster", "upgrade", "mill", "--image", nextAgent)
	s.want("the image after joining again", s.pod(release).Spec.Containers[0].Image, nextAgent)
}

func TestUpgradingAFleetPassesOverOfflineAgentsAndForgedRecords(t *testing.T) {
	s := newSite(t, "many")
	s.flotilla.OK(s.in("init")...)
	for _, name := range []string{"away", "fooled", "sound"} {
		s.flotilla.OK(s.in("cluster", "add", name, "--wait=false")...)
	}
	s.flotilla.OK("cluster", "add", "unborn")
	for _, name := range []string{"away", "fooled", "sound"} {
		s.online(name)
	}
	s.check(cluster.Client.AppsV1().Deployments(s.namespace).Delete(t.Context(), "flotilla-agent-away", metav1.DeleteOptions{}))
	// Like an agent that was installed in another way, this one has no record but a tenant's.
	s.check(cluster.Client.CoreV1().Secrets(s.namespace).Delete(t.Context(), "sh.helm.release.v1.flotilla-agent-fooled.v1", metav1.DeleteOptions{}))
	tenant := s
	tenant.namespace = "many-tenant"
	s.restricted(tenant.namespace)
	s.forge("fooled", tenant.namespace)
	s.await("away", "offline")

	out, _ := s.flotilla.Run(t.Context(), "cluster", "upgrade", "--image", nextAgent)
	s.want("the status", out.Status, "1")
	fleettest.Mentions(t, out.Stdout+out.Stderr, "cluster away is not online", "in namespace many-tenant lacks an agent's rights")
	s.want("the tenant's right", tenant.may("flotilla-agent-fooled", "list", "namespaces", ""), "false")
	s.want("the image of the rest", s.pod("flotilla-agent-sound").Spec.Containers[0].Image, nextAgent)

	s.flotilla.OK("cluster", "upgrade", "away", kubeContext)
	s.online("away")
}
