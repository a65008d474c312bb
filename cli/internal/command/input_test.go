package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestBadCommandLines(t *testing.T) {
	isolate(t)
	// Nothing listens there, so each of these is refused without the server's help.
	t.Setenv("FLOTILLA_SERVER", testbed.FreeAddr())
	for line, text := range map[string]string{
		"instal":           "Did you mean this?\n\tinstall",
		"get value web":    `unknown command "value": flotilla get has all, hooks`,
		"list --colur":     "unknown flag: --colur (see flotilla list --help)",
		"list web":         `unexpected argument "web"`,
		"list -o xml":      "use table, json or yaml",
		"list --offset -1": "--offset must not be negative",
		"list --cluster=":  "must not be empty",
		"list --cluster a --cluster-selector b=c": "not both",
		"list":                                       "can't reach the server at 127.0.0.1",
		"list --server nowhere":                      "must be HOST:PORT",
		"list --ca-cert absent.pem":                  "--ca-cert: open absent.pem",
		"status web":                                 "--cluster is required",
		"status web --cluster a --revision -1":       "use a number",
		"rollback web last --cluster a":              `invalid revision "last"`,
		"uninstall web --cluster a --cluster b":      "can't reach the server",
		"status web --cluster a --parallel -1":       "--parallel",
		"list --skew --cluster a":                    "--skew compares clusters",
		"diff web last --cluster a":                  `invalid revision "last"`,
		"diff web":                                   "--cluster is required",
		"uninstall web --cascade all":                "background, foreground, orphan",
		"upgrade web":                                "too few arguments: the usage is flotilla upgrade RELEASE CHART",
		"upgrade web CHART --wait=forever":           "watcher, legacy, hookOnly",
		"upgrade web CHART --timeout -1s":            "--timeout must not be negative",
		"upgrade web CHART --offline queue":          "fail, defer",
		"upgrade web CHART --offline-expiry 0s":      "above zero",
		"upgrade web CHART --hide-secret":            "needs --dry-run",
		"upgrade w CHART --skip-crds --upgrade-crds": "not both",
		"install CHART":                              "give both a name and a chart",
		"install web CHART -g":                       "leave out --generate-name",
		"install CHART -g --idempotency-key k":       "each run names another release",
		"install CHART --name-template {{":           "--name-template",
		"install web CHART --cluster a":              "can't reach the server",
		"template CHART --dry-run=none":              "client, server",
		"template CHART --dry-run --validate":        "not both",
		"template CHART --validate -a x/v1":          "can't go with --dry-run=server",
		"template CHART --kube-version new":          `invalid kube version "new"`,
		"template CHART -s templates/absent.yaml":    "could not find template templates/absent.yaml",
		"template CHART -s [":                        "--show-only",
		"template Not_A_Name CHART":                  "Not_A_Name",
		"test web --filter web-test":                 "use name=NAME or !name=NAME",
		"adopt":                                      "either a release's name or --all",
		"adopt web --all":                            "either a release's name or --all",
		"cluster add a --token-ttl 0s":               "above zero",
		"cluster label a prod":                       "use KEY=VALUE",
	} {
		refuses(t, text, strings.Fields(strings.ReplaceAll(line, "CHART", sample))...)
	}
}

func TestFlagThenVariableThenFile(t *testing.T) {
	isolate(t)
	want := func(namespace string, flags ...string) {
		t.Helper()
		if got := ok(t, append([]string{"install", "web", sample, "--dry-run"}, flags...)...); !strings.Contains(got, "\nNAMESPACE: "+namespace+"\n") {
			t.Errorf("want the namespace %s, got\n%.200s", namespace, got)
		}
	}
	want("default")
	t.Setenv("HELM_NAMESPACE", "helms")
	want("helms")
	// The file also holds a key for another command.
	writeFile(t, filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "flotilla", "config.yaml"), "namespace: usual\nkeep-history: true\n")
	want("usual")
	want("named", "--config", writeFile(t, filepath.Join(t.TempDir(), "named"), "namespace: named\n"))
	t.Setenv("FLOTILLA_NAMESPACE", "variable")
	want("variable")
	want("flag", "-n", "flag")
}

func TestBadConfigFiles(t *testing.T) {
	isolate(t)
	file := filepath.Join(t.TempDir(), "config.yaml")
	refuses(t, file, "list", "--config", file)
	for content, text := range map[string]string{
		"sever: a:1\n":           `unknown key "sever"`,
		"kubeconfig: here\n":     `unknown key "kubeconfig"`,
		"":                       file + ` has no key "server"`,
		"output: xml\n":          "config key output",
		"server: [a:1\n":         file,
		"cluster: {name: one}\n": "cluster must be a value or a list",
	} {
		refuses(t, text, "list", "--config", writeFile(t, file, content))
	}
	t.Setenv("FLOTILLA_CONFIG", writeFile(t, file, "["))
	ok(t, "help", "list")
	ok(t, "completion", "bash")
}

func TestVersionNeedsNoServer(t *testing.T) {
	isolate(t)
	r := run(t, "version", "--server", testbed.FreeAddr())
	if r.status != statusDone || !strings.HasPrefix(r.stdout, "Client: v") || !strings.Contains(r.stderr, "the server's version is unknown") {
		t.Errorf("got %+v", r)
	}
	if got, want := ok(t, "version", "--template", "{{.Version}}")+"\n", ok(t, "version", "--short"); got != want {
		t.Errorf("--template gives %q, and --short %q", got, want)
	}
}

func TestGeneratedNames(t *testing.T) {
	for ref, want := range map[string]string{
		".":                            "chart-7",
		"./web/":                       "web-7",
		"repo/web":                     "web-7",
		"web-1.2.0.tgz":                "web-1-7",
		"oci://example.com/web:1.2.0":  "web-7",
		"oci://example.com/web@sha256": "web-7",
	} {
		if got := generatedName(ref, time.Unix(7, 0)); got != want {
			t.Errorf("%s is named %s, want %s", ref, got, want)
		}
	}
}
