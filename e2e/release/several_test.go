package release_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// trio is one namespace in all three clusters, in the order of their names.
type trio struct {
	t         *testing.T
	namespace string
	// cli has no cluster, and all selects the three.
	cli, all fleettest.Tool
}

func newTrio(t *testing.T) trio {
	namespace := fleettest.NewScope(t, shared, fleet.Local).Namespace
	for _, c := range shared.Clusters {
		if c.Path != fleet.Local {
			_, err := c.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
			fleettest.Check(t, err)
		}
		fleettest.NewTool(t, shared.CLI).OK("cluster", "label", c.Name, namespace+"=yes")
	}
	cli := shared.CLI.With("-n", namespace)
	return trio{t, namespace, fleettest.NewTool(t, cli), fleettest.NewTool(t, cli.With("--cluster-selector", namespace))}
}

// entry has the keys that tests read from an element of any verb's array.
type entry struct {
	Cluster, ID, Operation, State, Manifest string
	Version, Revision                       int
	Values                                  struct{ Value string }
	Error                                   struct{ Reason string }
}

func (x trio) entries(status int, tool fleettest.Tool, args ...string) (entries []entry) {
	x.t.Helper()
	fleettest.Check(x.t, json.Unmarshal([]byte(tool.Exits(status, append(args, "-o", "json")...).Stdout), &entries))
	return entries
}

// want compares one field of each entry, as in "local=1 via-grpc=1".
func (x trio) want(entries []entry, field func(entry) any, want string) {
	x.t.Helper()
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(e.Cluster, "=", field(e)))
	}
	if strings.Join(got, " ") != want {
		x.t.Fatalf("got %q, want %q", got, want)
	}
}

func onAll(value string) string { return fmt.Sprintf("local=%s via-grpc=%[1]s via-nats=%[1]s", value) }

func versionOf(e entry) any { return e.Version }
func stateOf(e entry) any   { return e.State + e.Error.Reason }

func (x trio) wantLive(want string) {
	x.t.Helper()
	for _, c := range shared.Clusters {
		live, err := c.Client.CoreV1().ConfigMaps(x.namespace).Get(x.t.Context(), "settings", metav1.GetOptions{})
		fleettest.Check(x.t, err)
		if got := live.Data["value"]; got != want {
			x.t.Fatalf("%s has the setting %q, want %q", c.Name, got, want)
		}
	}
}

func TestEveryVerbOnSeveralClusters(t *testing.T) {
	t.Parallel()
	x, chart := newTrio(t), settings(t)
	fleettest.Files{"templates/NOTES.txt": "Open the shop."}.Write(t, chart)
	fleettest.Mentions(t, x.cli.Fails("install", "app", chart, "--cluster", "local", "--cluster", "zembla"), "not found: zembla")
	x.want(x.entries(0, x.all, "install", "app", chart, "--dry-run=server"), versionOf, onAll("1"))
	dir := t.TempDir()
	x.all.Exits(0, "template", "app", chart, "--output-dir", dir)
	_, err := os.Stat(filepath.Join(dir, "via-nats", "sample", "templates", "settings.yaml"))
	fleettest.Check(t, err)

	out := x.all.Exits(0, "install", "app", chart)
	fleettest.Mentions(t, out.Stdout, "Open the shop.", "local   \tsucceeded\t1", "via-grpc\tsucceeded\t1", "via-nats\tsucceeded\t1")
	fleettest.Mentions(t, out.Stderr, "via-nats |   created   ConfigMap", "Done: 3 succeeded.")

	// Each cluster's files pass the post-renderer, at that cluster's own revision.
	x.cli.OK("upgrade", "app", chart, "--cluster", "local")
	x.want(x.entries(0, x.all, "upgrade", "app", chart, "--set", "value=raw", "--post-renderer", fleettest.Script(t, "sed s/raw/cooked/")), versionOf, "local=3 via-grpc=2 via-nats=2")
	x.wantLive("cooked")
	x.want(x.entries(0, x.all, "get", "values", "app"), func(e entry) any { return e.Values.Value }, onAll("raw"))
	fleettest.Mentions(t, x.all.OK("status", "app"), "# Cluster: via-grpc\nNAME: app")
	x.want(x.entries(0, x.all, "history", "app", "--max", "1"), func(e entry) any { return e.Revision }, "local=3 via-grpc=2 via-nats=2")

	first := x.entries(0, x.all, "rollback", "app", "--detach", "--idempotency-key", "back")
	again := x.entries(0, x.all, "rollback", "app", "--idempotency-key", "back")
	x.want(again, func(e entry) any { return e.ID }, fmt.Sprintf("local=%s via-grpc=%s via-nats=%s", first[0].ID, first[1].ID, first[2].ID))
	x.wantLive("default")

	x.want(x.entries(0, x.all, "test", "app"), versionOf, "local=4 via-grpc=3 via-nats=3")
	x.want(x.entries(0, x.all, "eject", "app"), stateOf, onAll("succeeded"))
	x.want(x.entries(0, x.all, "adopt", "--all"), stateOf, onAll("succeeded"))
	x.cli.OK("uninstall", "app", "--cluster", "local")
	x.want(x.entries(1, x.all, "uninstall", "app", "--parallel", "1"), func(e entry) any { return e.Error.Reason }, "local=REASON_RELEASE_NOT_FOUND via-grpc= via-nats=")
}

func TestAnOfflineClusterHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	x, chart := newTrio(t), settings(t)
	// The agent is a second one in the cluster reached by gRPC, which is not used here by its own name.
	s, away := fleettest.NewScope(t, shared, fleet.GRPC), "away-"+x.namespace
	token, err := shared.AddCluster(t.Context(), away)
	fleettest.Check(t, err)
	agent := newAgent(t, s, token)
	fleettest.Check(t, shared.AwaitState(t.Context(), away, "online"))
	both := fleettest.NewTool(t, x.cli.With("--cluster", away, "--cluster", "via-nats"))
	both.OK("install", "app", chart)
	agent.Kill()
	fleettest.Check(t, shared.AwaitState(t.Context(), away, "offline"))

	fleettest.Files{"Chart.yaml": "apiVersion: v2\nname: sample\nversion: 0.2.0\n"}.Write(t, chart)
	out := both.Exits(1, "upgrade", "app", chart, "--parallel", "1")
	fleettest.Mentions(t, out.Stdout, "\tsucceeded\t2", "\tfailed", "offline")
	fleettest.Mentions(t, out.Stderr, "Error: failed on "+away+" (1 succeeded, 1 failed)")

	fleettest.Mentions(t, x.cli.OK("list"), "behind sample-0.2.0\toffline since ")
	fleettest.Mentions(t, x.cli.OK("list", "--skew"), away+" (offline)")
	if all := fleettest.JSON[[]map[string]string](x.cli, "list"); all[0]["cluster_state"] != "offline" || all[0]["cluster_last_seen"] == "" || all[0]["skew"] != "behind" || all[1]["skew"] != "newest" {
		t.Errorf("the fleet's list is %v", all)
	}
	if one := fleettest.JSON[[]map[string]string](x.cli, "list", "--cluster", away); len(one[0]) != 8 {
		t.Errorf("one cluster's list has more than Helm's keys and its name: %v", one)
	}
	x.want(x.entries(4, both, "uninstall", "app", "--offline=defer"), stateOf, away+"=deferred via-nats=succeeded")

	// A selector gives an array even if it matches one cluster.
	x.cli.OK("cluster", "label", away, away+"=yes")
	x.want(x.entries(0, x.cli, "status", "app", "--cluster-selector", away), versionOf, away+"=1")
}
