package cli_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// twins runs each command with both tools, in a namespace each.
type twins struct {
	ours, theirs scene
}

func newTwins(t *testing.T) twins {
	return twins{theirs: newScene(t, nil), ours: newScene(t, fleettest.Files{
		"Chart.yaml":          "{apiVersion: v2, name: sample, version: 0.1.0, appVersion: '2.0', annotations: {team: shop}}",
		"templates/NOTES.txt": "The value is {{ .Values.value }}.\n",
		"templates/check.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: check, annotations: {helm.sh/hook: test}}}\n---\n" +
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: before, annotations: {helm.sh/hook: pre-install}}}\n",
	})}
}

var (
	moments = regexp.MustCompile(`\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*(Z|[+-]\d\d:\d\d| [+-]\d{4} [\w+-]+)`)
	ages    = regexp.MustCompile(`(?m) [\dm]+[sm]$`)
	// ourLines and ourColumn are what Flotilla adds to Helm's tables.
	ourLines  = regexp.MustCompile(`(?m)^(CLUSTER|OBSERVED): .*\n`)
	ourColumn = regexp.MustCompile(`(?m)\t(CLUSTER|via-grpc) *$`)
	// slogan ends Helm's confirmations, and not Flotilla's.
	slogan = regexp.MustCompile(` Happy \w+!`)
	// A column of times is as wide as its longest fraction of a second.
	timePadding = regexp.MustCompile(`(TIME|UPDATED) *\t`)
)

// run returns both tools' output, without what must differ.
func (w twins) run(line string) (ours, theirs string) {
	w.ours.t.Helper()
	args := strings.Fields(strings.ReplaceAll(line, "CHART", w.ours.chart))
	neutral := func(s scene, text string) string {
		text = moments.ReplaceAllString(strings.ReplaceAll(text, s.Namespace, "NAMESPACE"), "TIME")
		return timePadding.ReplaceAllString(ages.ReplaceAllString(text, " AGE"), "$1\t")
	}
	return neutral(w.ours, w.ours.Flotilla.OK(args...)), neutral(w.theirs, slogan.ReplaceAllString(w.theirs.Helm.OK(args...), ""))
}

func TestTablesAreHelms(t *testing.T) {
	t.Parallel()
	w := newTwins(t)
	empty := fleettest.Chart(t, nil)
	for _, line := range []string{
		"list", "install web CHART --labels team=shop", "get values web",
		"upgrade -i api " + empty, "upgrade web CHART --set value=2,more.list={1,2} --description second",
		"rollback web", "rollback web 2", "status web", "status web --revision 1", "test web", "status api",
		"hist web", "history web --max 2 --show-rollback-revision",
		"get values web", "get values web -a", "get values web --revision 1 -o yaml",
		"get manifest web", "get hooks web", "get notes web --revision 1", "get notes api", "get all web",
		"get all web --template {{.Release.Chart.Metadata.AppVersion}}/{{.Release.Info.Status}}/{{.Release.Version}}",
		"ls", "list --no-headers --time-format 2006", "list -q -r", "list -q -d", "list -q -d -r", "list -q -m 1 --offset 1",
		"list -q -f ^w", "list -q -l team=shop", "list -q -l name=api,status=deployed", "list --superseded", "list -q --failed --pending",
		"uninstall api --keep-history", "list", "list -q --uninstalled", "list -q --deployed",
		"un web absent --ignore-not-found",
	} {
		ours, theirs := w.run(line)
		if ours = ourColumn.ReplaceAllString(ourLines.ReplaceAllString(ours, ""), ""); ours != theirs {
			t.Errorf("%s prints\n%s\nwant\n%s", line, ours, theirs)
		}
	}
}

func TestJSONIsHelms(t *testing.T) {
	t.Parallel()
	w := newTwins(t)
	for _, line := range []string{
		"list -o json", "install web CHART --dry-run=server -o json", "install web CHART -l team=shop -o json",
		"upgrade web CHART --set value=2 --dry-run=server -o json", "upgrade web CHART --set value=2 -o yaml",
		"status web -o json", "list -o json", "list -o yaml", "history web -o json", "get metadata web -o json",
	} {
		ours, theirs := w.run(line)
		got, want := leaves(t, ours), leaves(t, theirs)
		for _, leaf := range want {
			if !slices.Contains(got, leaf) && !ownToEachTool.MatchString(leaf) {
				t.Errorf("%s lacks %.200s", line, leaf)
			}
		}
		for _, leaf := range got {
			if !slices.Contains(want, leaf) && !ownToEachTool.MatchString(leaf) && !ourKeys.MatchString(leaf) {
				t.Errorf("%s adds %.200s", line, leaf)
			}
		}
		if len(want) > 1 && !slices.ContainsFunc(got, func(leaf string) bool { return strings.HasSuffix(leaf, `.cluster="via-grpc"`) }) {
			t.Errorf("%s has no cluster", line)
		}
	}
	for _, line := range []string{"list -q -o json", "get values web -o json", "get values web -a -o json"} {
		ours, theirs := w.run(line)
		equal(t, line, ours, theirs)
	}
	for _, line := range []string{"get all web", "get manifest web", "get hooks web", "get notes web", "test web", "rollback web", "uninstall web"} {
		equal(t, "the cluster of "+line, fleettest.JSON[struct{ Cluster string }](w.ours.Flotilla, strings.Fields(line)...).Cluster, w.ours.Name)
	}
}

var (
	ourKeys = regexp.MustCompile(`^(\.\d+)?\.(cluster|operation|observed)=`)
	// These are the bookkeeping of a live object, and of Helm's Secret.
	ownToEachTool = regexp.MustCompile(`\.metadata\.(uid|resourceVersion|managedFields)|^\.labels\.modifiedAt`)
)

// leaves returns a "PATH=VALUE" for each scalar and each empty collection of JSON or YAML.
func leaves(t *testing.T, text string) (found []string) {
	var walk func(path string, node any)
	walk = func(path string, node any) {
		before := len(found)
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				walk(path+"."+key, child)
			}
		case []any:
			for i, child := range node {
				walk(fmt.Sprint(path, ".", i), child)
			}
		}
		if len(found) == before {
			encoded, err := json.Marshal(node)
			fleettest.Check(t, err)
			found = append(found, path+"="+string(encoded))
		}
	}
	var root any
	fleettest.Check(t, yaml.Unmarshal([]byte(text), &root))
	walk("", root)
	return found
}

func TestSeveralClusters(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	other, _ := s.ownCluster()
	s.Flotilla.OK(s.deploy()...)
	other.Flotilla.OK("install", "api", fleettest.Chart(t, nil))
	cli := fleettest.NewTool(t, shared.CLI.With("-n", s.Namespace))
	cli.OK("cluster", "label", s.Namespace, "test="+s.Namespace)
	selector := "--cluster-selector=test=" + s.Namespace

	equal(t, "the fleet's list", cli.OK("list", "-q"), "api\nweb\n")
	equal(t, "two clusters' list", cli.OK("list", "-q", "--cluster", s.Name, "--cluster", s.Namespace), "api\nweb\n")
	equal(t, "the selected list", cli.OK("list", "-q", selector), "api\n")
	fleettest.Mentions(t, cli.OK("status", "api", selector), "CLUSTER: "+s.Namespace)
	fleettest.Mentions(t, cli.Fails("uninstall", "web"), "--cluster is required", s.Name)
	fleettest.Mentions(t, cli.Fails("uninstall", "web", "--cluster-selector", "absent"), "matches no cluster")
	fleettest.Mentions(t, cli.Fails("list", "--cluster-selector", "absent"), "matches no cluster")
	for _, list := range [][]string{{"cluster", "list"}, {"operation", "list"}} {
		fleettest.Mentions(t, cli.Fails(append(list, "--cluster", "atlantis")...), `"atlantis" not found`)
		if got := cli.OK(append(list, selector)...); strings.Count(got, "\n") != 2 || strings.Contains(got, s.Name) {
			t.Errorf("%s of one cluster is\n%s", list, got)
		}
	}
	// The command line replaces a default of either kind.
	equal(t, "the list", fleettest.NewTool(t, cli.WithEnv("FLOTILLA_CLUSTER="+s.Name)).OK("list", "-q", selector), "api\n")
	fleettest.Mentions(t, fleettest.NewTool(t, shared.CLI).OK("__complete", "status", "-n", s.Namespace, ""), "api\nweb\n")
}
