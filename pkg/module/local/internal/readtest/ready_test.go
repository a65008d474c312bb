package readtest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const letGo = `{"metadata":{"annotations":{"` + testbed.OutcomeAnnotation + `":null}}}`

func (s *scope) waiter(timeout time.Duration) ready.Waiter {
	return ready.Waiter{Kube: s.kube, Timeout: timeout, Events: s.record}
}

func logText(event *flotillav1.Event) string { return event.GetLog().GetText() }

func (s *scope) awaitPending(name string) {
	s.Helper()
	s.eventually(name+" alone is awaited", func() bool {
		return strings.Contains(s.heard(func(event *flotillav1.Event) string {
			if w := event.GetWaiting(); len(w.GetPending()) == 1 && w.GetReady() == w.GetTotal()-1 {
				return w.GetPending()[0].GetRef().GetName()
			}
			return ""
		}), name)
	})
}

func background(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

func TestReadyWatchesAndReports(t *testing.T) {
	s := newScope(t)
	s.create("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + s.namespace + "}, provisioner: none, volumeBindingMode: WaitForFirstConsumer}")
	slow := s.create(pod("slow", testbed.OutcomeHang))
	targets := []ready.Target{
		slow, s.create(deployment("web", "")), s.create(deployment("api", "")), s.create(job("ignored", testbed.OutcomeHang)),
		s.create("{apiVersion: v1, kind: Secret, metadata: {name: key}}"),
		s.create("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unused}, spec: {storageClassName: " + s.namespace +
			", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"),
	}
	requests := s.audit()
	done := background(func() error { return s.waiter(0).Ready(s.Context(), targets, false) })
	s.awaitPending("slow")
	s.patch(slow, letGo)
	s.check(<-done)
	if last := s.events[len(s.events)-1].GetWaiting(); last.GetReady() != 5 || last.GetTotal() != 5 {
		t.Errorf("the last event is %v", last)
	}
	if got := requests(); got["list"] != 4 || got["watch"] > 4 || got["get"] > 1 {
		t.Errorf("want a list and a watch for each kind, got %v", got)
	}
}

// audit returns a function that counts, by verb, Flotilla's requests in the
// namespace from now on.
func (s *scope) audit() func() map[string]int {
	mark, err := cluster.Mark()
	s.check(err)
	return func() map[string]int {
		requests, err := cluster.Requests(mark, "flotilla")
		s.check(err)
		verbs := map[string]int{}
		for _, r := range requests {
			if strings.Contains(r.URI, "/"+s.namespace) {
				verbs[r.Verb]++
			}
		}
		return verbs
	}
}

func TestTimeoutSaysWhy(t *testing.T) {
	for name, test := range map[string]struct {
		object string
		want   []string
	}{
		"crash": {deployment("web", testbed.OutcomeFail), []string{"Pod web-", "CrashLoopBackOff", "exited with code 1", "simulated container: last line"}},
		"pull":  {deployment("web", testbed.OutcomeImagePull), []string{"Pod web-", "ImagePullBackOff", "event: Failed: Failed to pull image"}},
		"probe": {deployment("web", testbed.OutcomeHang), []string{"container main is running but not ready", "simulated container: last line"}},
		"no node": {strings.Replace(deployment("web", ""), "restartPolicy", "nodeSelector: {a: b}, restartPolicy", 1),
			[]string{"Unschedulable", "event: FailedScheduling"}},
		"no account": {strings.Replace(deployment("web", ""), "restartPolicy", "serviceAccountName: absent, restartPolicy", 1),
			[]string{`serviceaccount "absent" not found`}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScope(t)
			targets := []ready.Target{s.create(test.object)}
			var err error
			defer func() { t.Log(err) }()
			// How far the Pod has come at the timeout depends on the machine.
			s.eventually("the cause is named", func() bool {
				err = s.waiter(300*time.Millisecond).Ready(s.Context(), targets, false)
				if !errors.Is(err, ready.ErrTimeout) || !problem.Is(err, problem.NotReady) {
					t.Fatalf("got %v", err)
				}
				for _, part := range test.want {
					if !strings.Contains(err.Error(), part) {
						return false
					}
				}
				return true
			})
			s.mentions(err.Error(), "timed out after 300ms: Deployment "+s.namespace+"/web is not ready")
		})
	}
}

func TestStuckRolloutNamesTheNewPod(t *testing.T) {
	s := newScope(t)
	web := []ready.Target{s.create(deployment("web", ""))}
	s.check(s.waiter(0).Ready(s.Context(), web, false))
	s.patch(web[0], `{"spec":{"template":{"metadata":{"annotations":{"`+testbed.OutcomeAnnotation+`":"image-pull"}}}}}`)
	s.eventually("the cause is named", func() bool {
		err := s.waiter(300*time.Millisecond).Ready(s.Context(), web, false)
		if err == nil {
			t.Fatal("the old Pod was taken for the rollout")
		}
		return strings.Contains(err.Error(), "Old Pods not yet replaced: 1; Pod web-") && strings.Contains(err.Error(), "ImagePullBackOff")
	})
}

func TestFailedJobEndsTheWait(t *testing.T) {
	s := newScope(t)
	err := s.waiter(0).Ready(s.Context(), []ready.Target{s.create(deployment("web", testbed.OutcomeHang)), s.create(job("migrate", testbed.OutcomeFail))}, true)
	if !problem.Is(err, problem.NotReady) || errors.Is(err, ready.ErrTimeout) {
		t.Fatalf("got %v", err)
	}
	s.mentions(err.Error(), "/migrate failed: BackoffLimitExceeded", "exited with code 1", "simulated container: last line")
}

func TestHookOutcomes(t *testing.T) {
	for name, test := range map[string]struct {
		object string
		want   flotillav1.HookPhase
	}{
		"Pod":        {pod("hook", ""), flotillav1.HookPhase_HOOK_PHASE_SUCCEEDED},
		"Job":        {job("hook", ""), flotillav1.HookPhase_HOOK_PHASE_SUCCEEDED},
		"failed Pod": {pod("hook", testbed.OutcomeFail), flotillav1.HookPhase_HOOK_PHASE_FAILED},
		"failed Job": {job("hook", testbed.OutcomeFail), flotillav1.HookPhase_HOOK_PHASE_FAILED},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScope(t)
			target := s.create(test.object)
			phase, err := s.waiter(0).Hook(s.Context(), target, true)
			if phase != test.want || problem.Is(err, problem.HookFailed) != (phase == flotillav1.HookPhase_HOOK_PHASE_FAILED) {
				t.Errorf("got %v, %v", phase, err)
			}
			s.waiter(0).Logs(s.Context(), target)
			if got := s.heard(logText); got != testbed.PodLog+testbed.PodLog {
				t.Errorf("want the log once followed and once read, got %q", got)
			}
		})
	}
}

func TestHookStreamsUntilItVanishes(t *testing.T) {
	s := newScope(t)
	target := s.create(job("hook", testbed.OutcomeHang))
	var phase flotillav1.HookPhase
	done := background(func() (err error) {
		phase, err = s.waiter(0).Hook(s.Context(), target, true)
		return err
	})
	s.eventually("output comes while it runs", func() bool { return s.heard(logText) == testbed.PodLog })
	s.check(s.at(target).Delete(s.Context(), target.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	if err := <-done; phase != flotillav1.HookPhase_HOOK_PHASE_UNKNOWN || !problem.Is(err, problem.HookFailed) {
		t.Errorf("got %v, %v", phase, err)
	}
}

func TestInterruptedHookHasNotFailed(t *testing.T) {
	s := newScope(t)
	ctx, cancel := context.WithCancel(s.Context())
	waiter := ready.Waiter{Kube: s.kube, Events: func(*flotillav1.Event) { cancel() }}
	phase, err := waiter.Hook(ctx, s.create(pod("hook", testbed.OutcomeHang)), true)
	if phase != flotillav1.HookPhase_HOOK_PHASE_RUNNING || !problem.Is(err, problem.Unavailable) || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", phase, err)
	}
}

func TestGone(t *testing.T) {
	s := newScope(t)
	held := s.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.test/hold]}}")
	replaced := s.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: replaced}}")
	replaced.UID = "an earlier one"
	s.check(s.at(held).Delete(s.Context(), held.Name, metav1.DeleteOptions{}))
	done := background(func() error { return s.waiter(0).Gone(s.Context(), []ready.Target{held, replaced}) })
	s.awaitPending("held")
	s.mentions(s.heard((*flotillav1.Event).String), "example.test/hold")
	s.patch(held, `{"metadata":{"finalizers":null}}`)
	s.check(<-done)
}
