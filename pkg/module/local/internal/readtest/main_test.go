// Package readtest tests the packages that read a cluster and keep Helm's
// records, together so that they share one control plane. Its Pods and their
// logs are simulated by kwok; the rest, and Helm, is real.
package readtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
)

var cluster *testbed.Cluster

func TestMain(m *testing.M) {
	started, err := testbed.Start(context.Background(), testbed.Options{Workloads: true, Audit: true})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer started.Stop()
	cluster = started
	m.Run()
}

// scope is one test's namespace, and the events that it has been sent.
type scope struct {
	*testing.T
	namespace string
	kube      *kube.Client
	module    *local.Module

	mu     sync.Mutex
	events []*flotillav1.Event
}

func newScope(t *testing.T) *scope {
	t.Helper()
	t.Parallel()
	s := &scope{T: t}
	namespace, err := cluster.Client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	s.check(err)
	s.namespace = namespace.Name
	s.kube, err = kube.New(cluster.Config, hclog.NewNullLogger())
	s.check(err)
	s.module, err = local.New(cluster.Config, local.Options{Namespace: s.namespace})
	s.check(err)
	s.eventually("Pods are admitted", func() bool {
		_, err := cluster.Client.CoreV1().ServiceAccounts(s.namespace).Get(t.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
	return s
}

func (s *scope) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scope) eventually(what string, holds func() bool) {
	s.Helper()
	if wait.PollUntilContextTimeout(s.Context(), 25*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		s.Fatalf("never saw that %s", what)
	}
}

func (s *scope) mentions(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (s *scope) record(event *flotillav1.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

// heard joins what part takes from each event so far.
func (s *scope) heard(part func(*flotillav1.Event) string) (text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range s.events {
		text += part(event)
	}
	return text
}

// create makes an object from YAML, in the scope's namespace if it has one.
func (s *scope) create(text string) ready.Target {
	s.Helper()
	object := &unstructured.Unstructured{}
	s.check(yaml.Unmarshal([]byte(text), &object.Object))
	resource, err := s.kube.Resolve(s.Context(), object.GroupVersionKind().GroupKind(), object.GroupVersionKind().Version)
	s.check(err)
	target := ready.Target{Resource: resource, Name: object.GetName()}
	if resource.Namespaced {
		target.Namespace = s.namespace
	}
	object, err = s.at(target).Create(s.Context(), object, metav1.CreateOptions{})
	s.check(err)
	target.UID = object.GetUID()
	return target
}

func (s *scope) at(target ready.Target) dynamic.ResourceInterface {
	return s.kube.Dynamic.Resource(target.Resource.GroupVersionResource).Namespace(target.Namespace)
}

func (s *scope) patch(target ready.Target, patch string) {
	s.Helper()
	_, err := s.at(target).Patch(s.Context(), target.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	s.check(err)
}

// podFields are those of a Pod or a template, with one of testbed's outcomes.
func podFields(name, outcome, restart string) string {
	return fmt.Sprintf(`metadata: {name: %[1]s, labels: {app: %[1]s}, annotations: {%s: %q}}, spec: {restartPolicy: %s, containers: [{name: main, image: app}]}`,
		name, testbed.OutcomeAnnotation, outcome, restart)
}

func pod(name, outcome string) string {
	return "{apiVersion: v1, kind: Pod, " + podFields(name, outcome, "Never") + "}"
}

func job(name, outcome string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0, template: {%s}}}", name, podFields(name, outcome, "Never"))
}

func deployment(name, outcome string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}}, template: {%s}}}",
		name, podFields(name, outcome, "Always"))
}
