package cases_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestResourcePolicy(t *testing.T) {
	t.Parallel()
	const policy = "helm.sh/resource-policy"
	for _, verb := range []string{"upgrade", "uninstall"} {
		t.Run(verb, func(t *testing.T) {
			r := newRelease(t)
			inChart, onLive, deleted := annotated(configMap("in-chart", "x"), policy, "keep"), configMap("on-live", "x"), annotated(configMap("deleted", "x"), policy, "delete")
			chart := r.chart(inChart, onLive, deleted)
			r.deploy(chart)
			r.edit(onLive, `{"metadata":{"annotations":{"`+policy+`":"keep"}}}`)
			args := []string{verb, "app"}
			if verb == "upgrade" {
				args = append(args, r.chart(configMap("other", "x")))
			}
			out := r.Flotilla.Exits(0, args...)
			fleettest.Mentions(t, out.Stdout+out.Stderr, "kept", "in-chart", "on-live")
			r.want(inChart, ".data.value", "x")
			r.want(onLive, ".data.value", "x")
			r.want(deleted, ".kind", absent)

			uid := r.field(inChart, ".metadata.uid")
			r.deploy(chart)
			r.want(inChart, ".metadata.uid", uid)
		})
	}
}

func TestAnAutoscaledWorkloadKeepsItsReplicas(t *testing.T) {
	r := newRelease(t)
	old := web{spec: "replicas: 2"}.String()
	next := strings.Replace(old, "image: app", "image: next", 1)
	r.deploy(r.chart(old, autoscaler))
	r.edit(old, `{"spec":{"replicas":5}}`, "scale")

	r.deploy(r.chart(next, autoscaler), "--force-conflicts=false")
	r.want(next, "..image", "next")
	r.want(next, ".spec.replicas", "5")
	r.Flotilla.OK("rollback", "app")
	r.want(next, ".spec.replicas", "5")
	r.deploy(r.chart(old))
	r.want(next, ".spec.replicas", "2")
}

func TestReplicasAreHandedToAnAutoscaler(t *testing.T) {
	r := newRelease(t)
	r.deploy(r.chart(web{spec: "replicas: 3"}.String()))
	for _, argument := range []string{"first", "second"} {
		r.deploy(r.chart(web{container: "args: [" + argument + "]"}.String(), autoscaler))
		r.want(web{}.String(), ".spec.replicas", "3")
	}
}

func TestChangesByHandAreUndone(t *testing.T) {
	r := newRelease(t)
	edited, deleted := configMap("edited", "chart"), configMap("deleted", "chart")
	r.deploy(r.chart(edited, deleted, configMap("third", "old")))
	meddle := func() {
		r.edit(edited, `{"data":{"value":"mine","extra":"mine"}}`)
		r.remove(deleted)
	}
	wantChart := func(third string) {
		r.want(edited, ".data", `{"extra":"mine","value":"chart"}`)
		r.want(deleted, ".data.value", "chart")
		r.want(configMap("third", "x"), ".data.value", third)
	}
	meddle()
	next := r.chart(edited, deleted, configMap("third", "new"))
	fleettest.Mentions(t, r.refuses(next, "--force-conflicts=false"), "edited", ".data.value", "kubectl")
	fleettest.Mentions(t, r.deploy(next), ".data.value", "kubectl")
	wantChart("new")

	meddle()
	r.Flotilla.OK("rollback", "app")
	wantChart("old")
}

func (r release) wantJobs(count int) {
	r.t.Helper()
	jobs, err := r.Client.BatchV1().Jobs(r.Namespace).List(r.t.Context(), metav1.ListOptions{})
	fleettest.Check(r.t, err)
	if len(jobs.Items) != count {
		r.t.Fatalf("there are %d Jobs, want %d", len(jobs.Items), count)
	}
}

func TestAHookWithAGeneratedName(t *testing.T) {
	r := newRelease(t)
	const name = "generateName: migrate-"
	fleettest.Mentions(t, r.deploy(r.chart(hook(name, "hook-succeeded", ""))), "migrate-")
	r.wantJobs(0)
	fleettest.Mentions(t, r.fails(r.chart(hook(name, "hook-succeeded", "fail"), configMap("a", "x"))), "migrate-", "failed")
	r.want(configMap("a", "x"), ".kind", absent)
	r.wantJobs(1)
	r.deploy(r.chart(hook(name, "before-hook-creation", "")))
	r.wantJobs(1)
}

func TestAHooksOutputIsShownByItsPolicy(t *testing.T) {
	r := newRelease(t)
	for policy, want := range map[string]bool{"hook-succeeded": true, "hook-failed": false} {
		job := strings.Replace(hook("name: job", "hook-succeeded", ""), "annotations: {", "annotations: {helm.sh/hook-output-log-policy: "+policy+", ", 1)
		if said := r.deploy(r.chart(job)); strings.Contains(said, strings.Split(testbed.PodLog, "\n")[1]) != want {
			t.Errorf("with the policy %s, a Job that succeeds gives:\n%s", policy, said)
		}
	}
}

func TestAHookThatTimedOutIsRunAfresh(t *testing.T) {
	r := newRelease(t)
	fleettest.Mentions(t, r.fails(r.chart(hook("name: migrate", "hook-succeeded", "hang")), "--timeout", "1s"), "migrate", "timed out")
	r.wantJobs(1)
	r.deploy(r.chart(hook("name: migrate", "hook-succeeded", "")))
	r.wantJobs(0)
}

func TestAFailedUpgradeLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	for _, next := range [][]string{{"upgrade", "app", "CHART"}, {"rollback", "app", "1"}, {"uninstall", "app"}} {
		t.Run(next[0], func(t *testing.T) {
			r := newRelease(t)
			first, added := r.chart(configMap("a", "x")), web{outcome: "hang"}.String()
			r.deploy(first)
			fleettest.Mentions(t, r.fails(r.chart(configMap("a", "x"), added), "--wait", "--timeout", "1s"), "timed out", "web")
			r.want(added, ".kind", "Deployment")
			if next[0] == "upgrade" {
				next[2] = first
			}
			r.Flotilla.OK(next...)
			r.want(added, ".kind", absent)
		})
	}
}

func TestAFailedFirstInstallIsCorrected(t *testing.T) {
	r := newRelease(t)
	fleettest.Mentions(t, r.fails(r.chart(configMap("dropped", "x"), web{spec: "replicas: -1"}.String())), "spec.replicas")
	r.deploy(r.chart(web{}.String()), "--wait")
	r.want(configMap("dropped", "x"), ".kind", absent)
	if got := fleettest.History(r.Flotilla, "app"); !strings.HasSuffix(got, ", 2 deployed") || got != fleettest.History(r.Helm, "app") {
		t.Errorf("the history is %q, and Helm's %q", got, fleettest.History(r.Helm, "app"))
	}
}

func TestFiveUpgradesAtOnce(t *testing.T) {
	r := newRelease(t)
	chart := r.chart(configMap("a", "{{ .Values.value | quote }}"))
	r.deploy(chart)
	ended := make(chan error)
	for i := range 5 {
		go func() {
			_, err := r.Flotilla.Run(t.Context(), "upgrade", "app", chart, "--reuse-values", "--set", fmt.Sprintf("value=%d,seen%[1]d=yes", i))
			ended <- err
		}()
	}
	for range 5 {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
	r.WantHistory("app", "1 superseded, 2 superseded, 3 superseded, 4 superseded, 5 superseded, 6 deployed")
	values := fleettest.JSON[map[string]any](r.Flotilla, "get", "values", "app")
	if len(values) != 6 {
		t.Errorf("an upgrade did not build on the one before: the values are %v", values)
	}
	r.want(configMap("a", "x"), ".data.value", fmt.Sprint(values["value"]))

	// Detached, the order in which they are accepted is known.
	for i := range 4 {
		r.deploy(chart, "--detach", "--set", fmt.Sprint("value=detached", i))
	}
	r.deploy(chart, "--set", "value=last")
	r.want(configMap("a", "x"), ".data.value", "last")
	fleettest.Mentions(t, r.Flotilla.OK("get", "values", "app", "--revision", "10"), "detached3")
}
