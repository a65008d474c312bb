package kube_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestRidesOutARestart(t *testing.T) {
	ctx := kube.WithPatience(t.Context(), 5*time.Minute)
	// Unlike the administrator, this user is refused until the roles are loaded.
	create(t, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", "agent", `
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: agent}]`)
	client, answers := connect(t, "agent")
	write := func(ctx context.Context, name string) error {
		return client.Retry(ctx, func(ctx context.Context) error {
			_, err := client.ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
			return err
		})
	}
	eventually(t, "the user has its role", func() bool { return write(ctx, "before") == nil })

	var work errgroup.Group
	var waiting atomic.Bool
	work.Go(func() error {
		waiter := ready.Waiter{Kube: client, Events: func(*flotillav1.Event) { waiting.Store(true) }}
		return waiter.Ready(ctx, []ready.Target{{Resource: kube.Builtin("", "configmaps", "ConfigMap", true), Namespace: "default", Name: "during"}}, false)
	})
	eventually(t, "the wait has begun", waiting.Load)

	cluster.KillAPIServer()
	if err := write(kube.WithPatience(ctx, 100*time.Millisecond), "impatient"); !problem.Is(err, problem.Unavailable) {
		t.Errorf("past its patience: %v", err)
	}
	failures := answers.of(0)
	work.Go(func() error { return write(ctx, "during") })
	work.Go(func() error {
		discovery, err := client.Discover(ctx)
		if err == nil {
			_, err = discovery.Resolve(schema.GroupKind{Group: "apps", Kind: "Deployment"}, "v1")
		}
		return err
	})
	eventually(t, "requests have failed", func() bool { return answers.of(0) > failures+4 })
	check(t, cluster.StartAPIServer(ctx))
	check(t, work.Wait())
}

func TestRidesOutTooManyRequests(t *testing.T) {
	const flowControl = "/apis/flowcontrol.apiserver.k8s.io/v1/"
	create(t, flowControl+"prioritylevelconfigurations", "narrow", `
spec: {type: Limited, limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}`)
	lift := create(t, flowControl+"flowschemas", "throttled", `
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: narrow}
  rules:
    - subjects: [{kind: User, user: {name: throttled}}]
      nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true}]`)
	client, answers := connect(t, "throttled")
	// Without client-go's own retries, which end after ten.
	read := func(ctx context.Context) error {
		_, err := client.Read(ctx, client.REST.Get().AbsPath("/version").MaxRetries(0))
		return err
	}
	// Even this level serves one request at a time. One whose body never ends
	// takes that seat, once the schema is in force.
	other, _ := connect(t, "throttled")
	body, unfinished := io.Pipe()
	defer unfinished.Close()
	var work errgroup.Group
	eventually(t, "the API server refuses", func() bool {
		if problem.Is(read(kube.WithPatience(t.Context(), 0)), problem.Unavailable) {
			return true
		}
		work.Go(func() error {
			other.REST.Post().AbsPath("/apis/authentication.k8s.io/v1/selfsubjectreviews").Body(struct{ io.Reader }{body}).Do(t.Context())
			return nil
		})
		return false
	})

	work.Go(func() error { return read(t.Context()) })
	work.Go(func() error {
		_, err := client.Discover(t.Context())
		return err
	})
	eventually(t, "requests are repeated", func() bool { return answers.of(http.StatusTooManyRequests) > 6 })
	lift()
	check(t, unfinished.Close())
	check(t, work.Wait())
}

func TestRefusalIsNotRepeated(t *testing.T) {
	client, answers := connect(t, "nobody")
	_, err := client.Read(t.Context(), client.Request(http.MethodGet, kube.Builtin("", "secrets", "Secret", true), "default", ""))
	if err = kube.Problem(err, "listing"); !problem.Is(err, problem.PermissionDenied) || answers.of(http.StatusForbidden) != 1 {
		t.Errorf("%v after %v", err, answers.counts)
	}
}
