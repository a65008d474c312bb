// Package ship_test gets Flotilla in each way that a user can, and runs it
// outside the checkout against a real API server.
package ship_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

var (
	cluster        *testbed.Cluster
	checkout, helm string
	programs       = []string{"flotilla", "flotilla-agent", "flotilla-server"}
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) (err error) {
	var rootErr error
	checkout, rootErr = testbed.Root()
	if helm, err = testbed.Tool("helm"); err != nil || rootErr != nil {
		return errors.Join(rootErr, err)
	}
	if cluster, err = testbed.Start(context.Background(), testbed.Options{}); err != nil {
		return err
	}
	defer cluster.Stop()
	m.Run()
	return nil
}

// build runs make, go or git with no network, and without the variables of a
// make that may be running this test. It has no limit but the test's own.
func build(t *testing.T, env []string, command ...string) string {
	t.Helper()
	quiet := []string{"GOPROXY=off", "MAKEFLAGS=", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := fleet.Program{Path: command[0], Env: append(quiet, env...)}.Run(t.Context(), command[1:]...)
	fleettest.Check(t, err)
	return strings.TrimSpace(out.Stdout)
}

// site is a server and an agent, with the release web in the namespace that has
// the name of the agent's cluster.
type site struct {
	name, chart string
	// env has the administrator's config and a home of its own.
	env []string
}

// doTheMainJob runs the three programs in a folder, which must be of a version.
func doTheMainJob(t *testing.T, name, bin, version string) site {
	dir := t.TempDir()
	t.Chdir(dir)
	s := site{name: name, env: []string{"HOME=" + dir, "FLOTILLA_CONFIG=" + filepath.Join(dir, "admin.yaml")}}
	for _, kind := range []string{"CACHE", "CONFIG", "DATA"} {
		s.env = append(s.env, "XDG_"+kind+"_HOME=")
	}
	cli := s.tool(t, filepath.Join(bin, "flotilla"))
	start := func(program string, ready func(context.Context) error, args ...string) {
		process, err := testbed.Command{Path: filepath.Join(bin, program), Args: args, Log: filepath.Join(dir, program+".log")}.Start()
		fleettest.Check(t, err)
		t.Cleanup(process.Kill)
		fleettest.Check(t, process.Await(t.Context(), ready))
	}

	type listed struct{ Name, State, AgentVersion string }
	var clusters []listed
	list := func(ctx context.Context) error { return cli.JSON(ctx, &clusters, "cluster", "list") }
	start("flotilla-server", list, "--data-dir", dir, "--listen", testbed.FreeAddr(), "--nats-listen", testbed.FreeAddr(), "--probe-listen", testbed.FreeAddr())
	token := fleettest.JSON[struct{ JoinToken string }](cli, "cluster", "add", name).JoinToken
	start("flotilla-agent", func(ctx context.Context) error {
		if err := list(ctx); err != nil || slices.Contains(clusters, listed{name, "online", version}) {
			return err
		}
		return fmt.Errorf("no agent of %s is online: %v", version, clusters)
	}, "--join", token, "--kubeconfig", cluster.Kubeconfig, "--namespace", "agent-"+name)

	s.chart = fleettest.Chart(t, fleettest.Files{"templates/page.yaml": fleettest.ConfigMap("{{ .Release.Name }}", "{{ .Values.text }}")})
	for _, text := range []string{"first", "second"} {
		cli.OK("upgrade", "--install", "web", s.chart, "--set", "text="+text, "--cluster", name, "-n", name, "--create-namespace")
		wantPage(t, name, "web", text)
	}
	for _, got := range []string{cli.OK("version", "--short"), s.tool(t, filepath.Join(bin, "flotilla-server")).OK("--version")} {
		fleettest.Mentions(t, got, version)
	}
	return s
}

func (s site) tool(t *testing.T, path string, env ...string) fleettest.Tool {
	return fleettest.NewTool(t, fleet.Program{Path: path, Env: slices.Concat(s.env, env)})
}

func wantPage(t *testing.T, namespace, release, text string) {
	t.Helper()
	page, err := cluster.Client.CoreV1().ConfigMaps(namespace).Get(t.Context(), release, metav1.GetOptions{})
	fleettest.Check(t, err)
	if page.Data["value"] != text {
		t.Errorf("%s/%s has %v, want %s", namespace, release, page.Data, text)
	}
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	fleettest.Check(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%s holds %v, want %v", dir, got, want)
	}
}
