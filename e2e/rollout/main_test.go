// Package rollout_test plans, rolls out and undoes releases through the built
// CLI, on three real control planes whose Pods kwok simulates.
package rollout_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// The clusters, in the order in which a rollout takes them.
const (
	first  = fleet.Local
	second = fleet.GRPC
	third  = fleet.NATS
)

const (
	chart      = "testdata/app"
	everywhere = "--cluster-selector=env"
)

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	os.Exit(fleettest.Main(m, fleet.Options{Paths: fleet.Paths(), ControlPlane: testbed.Options{Workloads: true}}, &shared))
}

var labelled = sync.OnceValue(func() error {
	for path, labels := range map[fleet.Path]string{first: "env=staging", second: "env=prod ring=canary region=eu", third: "env=prod region=us"} {
		if _, err := shared.CLI.Run(context.Background(), append([]string{"cluster", "label", path.ClusterName()}, strings.Fields(labels)...)...); err != nil {
			return err
		}
	}
	return nil
})

// world is a namespace of one name in all three clusters.
type world struct {
	fleettest.Tool
	t              *testing.T
	namespace, dir string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	fleettest.Check(t, labelled())
	w := &world{t: t, namespace: "test-" + rand.String(6), dir: t.TempDir()}
	w.Tool = fleettest.NewTool(t, shared.CLI.With("-n", w.namespace))
	for _, path := range fleet.Paths() {
		_, err := w.core(path).Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}, metav1.CreateOptions{})
		fleettest.Check(t, err)
		w.addAccount(path, "default")
	}
	return w
}

func (w *world) core(path fleet.Path) typedv1.CoreV1Interface {
	return shared.Cluster(path).Client.CoreV1()
}

func (w *world) addAccount(path fleet.Path, name string) {
	w.t.Helper()
	_, err := w.core(path).ServiceAccounts(w.namespace).Create(w.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		fleettest.Check(w.t, err)
	}
}

// file writes a fleet file, in which CHART stands for the test chart.
func (w *world) file(text string) string {
	w.t.Helper()
	path, err := filepath.Abs(chart)
	fleettest.Check(w.t, err)
	fleettest.Files{"fleet.yaml": strings.ReplaceAll(text, "CHART", path)}.Write(w.t, w.dir)
	return filepath.Join(w.dir, "fleet.yaml")
}

type plan struct {
	ID     string
	Groups []struct {
		Name, Outcome string
		Clusters      []string
	}
}

// String reads like "change local via-grpc, unplanned via-nats".
func (p plan) String() string {
	var groups []string
	for _, g := range p.Groups {
		groups = append(groups, g.Outcome+" "+strings.Join(g.Clusters, " "))
	}
	return strings.Join(groups, ", ")
}

func (w *world) plan(args ...string) plan {
	w.t.Helper()
	return fleettest.JSON[plan](w.Tool, append([]string{"plan"}, args...)...)
}

// planApp plans the release "app" on all clusters.
func (w *world) planApp(args ...string) plan {
	w.t.Helper()
	return w.plan(append([]string{"app", chart, everywhere}, args...)...)
}

// install puts the release "app" on all clusters, with the value "old".
func (w *world) install(args ...string) {
	w.t.Helper()
	w.OK("apply", w.planApp(append([]string{"--set=value=old"}, args...)...).ID)
}

type rollout struct {
	ID, State string
	AtRest    bool
	Waves     []struct{ Name, State string }
	Targets   []struct {
		State    string
		Attempts int
	}
}

// String reads like "halted: ready failed pending".
func (r rollout) String() string {
	text := r.State + ":"
	for _, target := range r.Targets {
		text += " " + target.State
	}
	return text
}

// steer runs a command that must end with a status, and with the rollout as wanted.
func (w *world) steer(status int, want string, args ...string) (r rollout) {
	w.t.Helper()
	out := w.Exits(status, append(args, "-o", "json")...)
	fleettest.Check(w.t, json.Unmarshal([]byte(out.Stdout), &r))
	w.want(r, want)
	return r
}

func (w *world) want(got fmt.Stringer, want string) {
	w.t.Helper()
	if got.String() != want {
		w.t.Fatalf("got %q, want %q", got, want)
	}
}

// detach applies a plan and returns the rollout's ID.
func (w *world) detach(p plan) string {
	w.t.Helper()
	return strings.TrimSpace(w.OK("apply", p.ID, "--detach"))
}

func (w *world) await(id, want string) {
	w.t.Helper()
	fleettest.Eventually(w.t, func() error {
		if got := fleettest.JSON[rollout](w.Tool, "rollout", "status", id).String(); got != want {
			return fmt.Errorf("the rollout is %q, want %q", got, want)
		}
		return nil
	})
}

// wantValues checks the value that the release "app" has in each cluster, "-" for none.
func (w *world) wantValues(want string) {
	w.t.Helper()
	var values []string
	for _, path := range []fleet.Path{first, second, third} {
		live, err := w.core(path).ConfigMaps(w.namespace).Get(w.t.Context(), "app", metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			values = append(values, "-")
			continue
		}
		fleettest.Check(w.t, err)
		values = append(values, live.Data["value"])
	}
	if got := strings.Join(values, " "); got != want {
		w.t.Fatalf("the clusters have the values %q, want %q", got, want)
	}
}

func (w *world) wantHistory(path fleet.Path, want string) {
	w.t.Helper()
	if got := fleettest.History(fleettest.NewTool(w.t, w.With("--cluster", path.ClusterName())), "app"); got != want {
		w.t.Fatalf("the history on %s is %q, want %q", path.ClusterName(), got, want)
	}
}

// edit changes the release's ConfigMap as someone with kubectl would.
func (w *world) edit(path fleet.Path, patch string) {
	w.t.Helper()
	_, err := w.core(path).ConfigMaps(w.namespace).Patch(w.t.Context(), "app", types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "by-hand"})
	fleettest.Check(w.t, err)
}

// held waits until a hook that hangs has begun, and returns its UID.
func (w *world) held(path fleet.Path) (uid types.UID) {
	w.t.Helper()
	fleettest.Eventually(w.t, func() error {
		pod, err := w.core(path).Pods(w.namespace).Get(w.t.Context(), "hook", metav1.GetOptions{})
		uid = pod.GetUID()
		return err
	})
	return uid
}

// letGo lets a hook that hangs succeed.
func (w *world) letGo(path fleet.Path) {
	w.t.Helper()
	w.held(path)
	fleettest.LetGo(w.t, w.core(path).Pods(w.namespace), "hook")
}

// holding returns a fleet file that gives "app" the value "new" in waves of one
// cluster and the rest, with a hook that hangs on the first.
func (w *world) holding() string {
	return w.file(`
releases:
  - name: app
    chart: CHART
    selector: env
    values: [{inline: {value: new}}, {clusters: [local], inline: {hook: hang}}]
rollout:
  waves: [{name: canary, count: 1}]
`)
}
