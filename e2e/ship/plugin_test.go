package ship_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// testPlugin runs the pinned Helm 4, or the Helm that SHIP_HELM names.
func testPlugin(t *testing.T, s site, archive string) {
	program := cmp.Or(os.Getenv("SHIP_HELM"), helm)
	if installer := s.tool(t, program); strings.HasPrefix(installer.OK("version", "--short"), "v3") {
		dir := t.TempDir()
		build(t, nil, "tar", "-xzf", archive, "-C", dir, "--strip-components=1")
		installer.OK("plugin", "install", dir)
	} else {
		installer.OK("plugin", "install", "--verify=false", archive)
		// Beside another version, it would disable all of Helm's plugins.
		next := filepath.Join(t.TempDir(), strings.Replace(filepath.Base(archive), "0.7.1-rc.1", "0.8.0", 1))
		fleettest.Check(t, os.Symlink(archive, next))
		fleettest.Mentions(t, installer.Fails("plugin", "install", "--verify=false", next), "already exists")
	}
	p := plugin{s, program}
	fleettest.Mentions(t, p.helm(t).OK("plugin", "list"), "flotilla", "0.7.1-rc.1")
	t.Run("releases", p.releases)
	t.Run("namespaces", p.namespaces)
	t.Run("grants", p.grants)
	t.Run("kube flags", p.kubeFlags)
	t.Run("completion", p.completion)
}

type plugin struct {
	site
	program string
}

func (p plugin) helm(t *testing.T, env ...string) fleettest.Tool {
	return p.tool(t, p.program, append(env, "FLOTILLA_CLUSTER="+p.name)...)
}

func (p plugin) releases(t *testing.T) {
	helm := p.helm(t)
	install := []string{"flotilla", "upgrade", "--install", "blog", p.chart, "-n", "press", "--create-namespace", "--set", "text=news"}
	fleettest.Mentions(t, helm.OK(append(install, "--debug")...), "MANIFEST:")
	wantPage(t, "press", "blog", "news")

	out, _ := helm.Run(t.Context(), "flotilla", "plan", "blog", p.chart, "--namespace=press", "--set", "text=sport", "--detailed-exitcode")
	if out.Status != 2 {
		t.Errorf("a plan with changes has status %d, want 2\n%s", out.Status, out.Stderr)
	}
}

// kubeconfig returns that of the control plane, and its context, which has a namespace.
func kubeconfig(t *testing.T, namespace string) (path, context string) {
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	fleettest.Check(t, err)
	config.Contexts[config.CurrentContext].Namespace = namespace
	path = filepath.Join(t.TempDir(), "kubeconfig")
	fleettest.Check(t, clientcmd.WriteToFile(*config, path))
	return path, config.CurrentContext
}

func (p plugin) namespaces(t *testing.T) {
	path, _ := kubeconfig(t, "press")
	inPress, configured := "KUBECONFIG="+path, "FLOTILLA_NAMESPACE="+p.name
	const unclear = "the namespace is unclear"
	for _, c := range []struct{ env, flags, want string }{
		{"", "", "[]"},
		{"", "-n press", "[{blog}]"},
		{"HELM_NAMESPACE=press", "", "[{blog}]"},
		{configured, "-n press", "[{blog}]"},
		{configured, "-ndefault", "[]"},
		{configured, "-A", "[{blog} {web}]"},
		{inPress, "-n " + p.name, "[{web}]"},
		{inPress, "-n default", "[]"},
		{inPress, "-npress", "[{blog}]"},
		{inPress + " FLOTILLA_NAMESPACE=press", "", "[{blog}]"},
		// Each of these pairs looks the same to a plugin.
		{configured, "", unclear},
		{configured, "-n default", unclear},
		{inPress, "", unclear},
		{inPress, "-n press", unclear},
	} {
		helm, args := p.helm(t, strings.Fields(c.env)...), strings.Fields("flotilla list "+c.flags)
		if c.want == unclear {
			fleettest.Mentions(t, helm.Fails(args...), unclear, "-ndefault")
		} else if got := fmt.Sprint(fleettest.JSON[[]struct{ Name string }](helm, args...)); got != c.want {
			t.Errorf("%s helm flotilla list %s: got %s, want %s", c.env, c.flags, got, c.want)
		}
	}
	fleettest.Mentions(t, p.helm(t).Fails("flotilla", "uninstall", "-ojson", "press", "blog"), unclear, "as in -o json")
	p.helm(t, inPress).OK("flotilla", "cluster", "list")
}

func (p plugin) grants(t *testing.T) {
	helm := p.helm(t)
	for _, command := range []string{"token create ci", "access grant --user dev"} {
		for _, flags := range []string{"", "-n default", "-n press -n shop", "-npress -n shop", "-n default -npress"} {
			fleettest.Mentions(t, helm.Fails(strings.Fields("flotilla "+command+" --role deployer "+flags)...), "can't see each -n")
		}
	}
	token := fleettest.JSON[struct{ Token string }](helm, "flotilla", "token", "create", "ci", "--role", "deployer", "-npress", "-nshop").Token
	limited := p.helm(t, "FLOTILLA_TOKEN="+token)
	limited.OK("flotilla", "status", "blog", "-n", "press")
	fleettest.Mentions(t, limited.Fails("flotilla", "status", "web", "-n", p.name), "permission denied")
}

func (p plugin) kubeFlags(t *testing.T) {
	helm := p.helm(t)
	path, context := kubeconfig(t, "")
	// Ignoring one would leave a release to the default cluster, or to the agent's own rights.
	for _, flag := range []string{"--kube-context", "--kube-as-user"} {
		fleettest.Mentions(t, helm.Fails("flotilla", "uninstall", "blog", "-n", "press", flag, context), flag+" is not supported")
	}
	wantPage(t, "press", "blog", "news")

	failure := helm.Fails("flotilla", "reset", "--kubeconfig", path, "--kube-context", "misspelt")
	fleettest.Mentions(t, failure, `no context "misspelt"`, "as if there were no -n")
}

func (p plugin) completion(t *testing.T) {
	for line, want := range map[string]string{
		"upg":                                 "upgrade",
		"list --cluster ":                     p.name,
		"status -n press ":                    "blog",
		"status -narchive --cluster archive ": "web",
	} {
		offered := strings.Fields(p.helm(t).OK(strings.Split("__completeNoDesc flotilla "+line, " ")...))
		if !slices.Contains(offered, want) || offered[len(offered)-1] != ":4" {
			t.Errorf("helm flotilla %s<Tab> offers %q, want %s and no files", line, offered, want)
		}
	}
}
