package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// These tests change the whole API server, or kill it, so they run in turn.
var cluster *testbed.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = testbed.Start(context.Background(), testbed.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer cluster.Stop()
	m.Run()
}

// tally counts answers by their status, and requests without one under 0.
type tally struct {
	next   http.RoundTripper
	mu     sync.Mutex
	counts map[int]int
}

func (a *tally) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.next.RoundTrip(request)
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.counts[0]++
	} else {
		a.counts[response.StatusCode]++
	}
	return response, err
}

func (a *tally) of(status int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts[status]
}

// connect returns a client for the administrator or, given one, another user.
func connect(t *testing.T, user string) (*kube.Client, *tally) {
	t.Helper()
	answers, config := &tally{counts: map[int]int{}}, rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = user
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		answers.next = next
		return answers
	})
	client, err := kube.New(config, hclog.NewNullLogger())
	check(t, err)
	return client, answers
}

// create makes an object from YAML, until the test ends or remove is called.
func create(t *testing.T, collection, name, yaml string) (remove func()) {
	t.Helper()
	api := cluster.Client.Discovery().RESTClient()
	check(t, api.Post().AbsPath(collection).SetHeader("Content-Type", "application/yaml").
		Body([]byte("metadata: {name: "+name+"}\n"+yaml)).Do(t.Context()).Error())
	remove = sync.OnceFunc(func() { check(t, api.Delete().AbsPath(collection, name).Do(context.Background()).Error()) })
	t.Cleanup(remove)
	return remove
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatalf("never saw that %s", what)
	}
}
