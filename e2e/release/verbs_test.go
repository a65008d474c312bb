package release_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

type listed struct{ Name, Namespace, Cluster, Revision, Status, Chart string }

func TestFourVerbs(t *testing.T) {
	t.Parallel()
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		wantRunning := func(image string, replicas int32) {
			t.Helper()
			live, err := s.Client.AppsV1().Deployments(s.Namespace).Get(t.Context(), "shop", metav1.GetOptions{})
			fleettest.Check(t, err)
			got := live.Spec.Template.Spec.Containers[0].Image
			if !strings.HasSuffix(got, image) || *live.Spec.Replicas != replicas || live.Status.UpdatedReplicas != replicas {
				t.Fatalf("%d of %d Pods run %s, want %d of %s", live.Status.UpdatedReplicas, *live.Spec.Replicas, got, replicas, image)
			}
		}

		fleettest.Mentions(t, s.Flotilla.OK("install", "shop", storefront, "--wait"), "deployed", "port-forward service/shop")
		wantRunning(":1.28", 2)
		first := s.Flotilla.OK("get", "manifest", "shop")

		s.Flotilla.OK("upgrade", "shop", storefront, "--set", "image.tag=1.29,replicas=3", "--wait")
		wantRunning(":1.29", 3)
		want := []listed{{"shop", s.Namespace, s.Name, "2", "deployed", "storefront-1.0.0"}}
		if got := fleettest.JSON[[]listed](s.Flotilla, "list"); !slices.Equal(got, want) {
			t.Errorf("list has %v, want %v", got, want)
		}
		fleettest.Mentions(t, s.Flotilla.OK("status", "shop"), "deployed", "Deployment", "3/3")

		s.Flotilla.OK("rollback", "shop", "--wait")
		wantRunning(":1.28", 2)
		s.WantHistory("shop", "1 superseded, 2 superseded, 3 deployed")
		wantSameText(t, s.Flotilla.OK("get", "manifest", "shop"), first)
		fleettest.Mentions(t, s.Flotilla.OK("get", "manifest", "shop", "--revision", "2"), ":1.29")

		s.Flotilla.OK("uninstall", "shop")
		wantRemoved(t, s, first)
		if got := fleettest.JSON[[]listed](s.Flotilla, "list"); len(got) > 0 {
			t.Errorf("list still has %v", got)
		}
		fleettest.Mentions(t, s.Flotilla.Fails("status", "shop"), "shop", "not found")
	})
}

func TestManifestIsHelmsByteForByte(t *testing.T) {
	t.Parallel()
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		var manifests []string
		for _, tool := range []fleettest.Tool{s.Helm, s.Flotilla} {
			tool.OK("install", "shop", storefront, "--set", "greeting=Grüße & <b>")
			manifests = append(manifests, tool.OK("get", "manifest", "shop"))
			tool.OK("uninstall", "shop")
		}
		wantSameText(t, manifests[1], manifests[0])
	})
}

func TestValuesArchivesAndUpgradeInstall(t *testing.T) {
	t.Parallel()
	s := fleettest.NewScope(t, shared, fleet.NATS)
	dir := t.TempDir()
	s.Helm.OK("package", settings(t), "--destination", dir)
	fleettest.Files{"a.yaml": "value: a\nfirst: 1\n", "b.yaml": "value: b\n"}.Write(t, dir)
	upgrade := []string{
		"upgrade", "--install", "app", filepath.Join(dir, "sample-0.1.0.tgz"),
		"-f", filepath.Join(dir, "a.yaml"), "-f", filepath.Join(dir, "b.yaml"),
	}

	s.Flotilla.OK(upgrade...)
	wantSetting(t, s, "b")
	s.Flotilla.OK(append(upgrade, "--set", "value=c")...)
	wantSetting(t, s, "c")
	s.WantHistory("app", "1 superseded, 2 deployed")
	wantSameText(t, s.Flotilla.OK("get", "values", "app", "-o", "yaml"), "first: 1\nvalue: c\n")
}

func TestCreateNamespace(t *testing.T) {
	t.Parallel()
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		s.Namespace += "-new"
		cli, chart := fleettest.NewTool(t, s.Flotilla.With("-n", s.Namespace)), settings(t)
		cli.OK("install", "app", chart, "--create-namespace")
		wantSetting(t, s, "default")

		cli.OK("delete", "app")
		live, err := s.Client.CoreV1().Namespaces().Get(t.Context(), s.Namespace, metav1.GetOptions{})
		if err != nil || live.DeletionTimestamp != nil {
			t.Errorf("the namespace went with the release: %v", err)
		}
	})
}

func TestUninstallReportsWhatItKept(t *testing.T) {
	t.Parallel()
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		s.Flotilla.OK("install", "app", fleettest.Chart(t, fleettest.Files{
			"templates/a.yaml": fleettest.ConfigMap("passing", "a"),
			"templates/b.yaml": fleettest.ConfigMap("precious\n  annotations: {helm.sh/resource-policy: keep}", "b"),
		}))
		manifest := s.Flotilla.OK("get", "manifest", "app")
		fleettest.Mentions(t, s.Flotilla.OK("uninstall", "app"), "kept", "precious")
		wantRemoved(t, s, manifest)
	})
}

func TestHistoryMax(t *testing.T) {
	t.Parallel()
	s, chart := fleettest.NewScope(t, shared, fleet.GRPC), settings(t)
	for i := 1; i <= 12; i++ {
		s.Flotilla.OK("upgrade", "--install", "app", chart, "--set", fmt.Sprint("value=v", i))
	}
	if got := fleettest.History(s.Flotilla, "app"); !strings.HasPrefix(got, "3 superseded") || strings.Count(got, ",") != 9 {
		t.Errorf("want the last ten revisions by default, got %s", got)
	}
	s.Flotilla.OK("upgrade", "app", chart, "--history-max", "2")
	s.WantHistory("app", "12 superseded, 13 deployed")

	// Failed upgrades must not push out the revision that is running.
	refused := fleettest.Chart(t, fleettest.Files{"templates/bad.yaml": fleettest.ConfigMap("NOT_A_NAME", "x")})
	for range 3 {
		s.Flotilla.Fails("upgrade", "app", refused, "--history-max", "2")
	}
	s.WantHistory("app", "13 deployed, 16 failed")
	s.Flotilla.OK("rollback", "app", "13")
	wantSetting(t, s, "v12")
}

func TestProgressInAPipeIsPlainLines(t *testing.T) {
	t.Parallel()
	s := fleettest.NewScope(t, shared, fleet.GRPC)
	out := s.Flotilla.Exits(0, "install", "shop", storefront, "--wait")
	if out.Stderr == "" || strings.ContainsAny(out.Stdout+out.Stderr, "\x1b\r") {
		t.Errorf("want progress without terminal codes, got %q and %q", out.Stderr, out.Stdout)
	}

	status := fleettest.JSON[struct {
		Name, Namespace, Cluster string
		Version                  int
		Info                     struct{ Status string }
	}](s.Flotilla, "upgrade", "shop", storefront)
	if got, want := fmt.Sprint(status), fmt.Sprintf("{shop %s %s 2 {deployed}}", s.Namespace, s.Name); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
