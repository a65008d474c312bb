package view

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestResultsAreOneValue(t *testing.T) {
	offline := Result{Cluster: "b", Verdict: Failed, Err: problem.New(problem.ClusterOffline, "away")}
	const why = `"error":{"reason":"REASON_CLUSTER_OFFLINE","message":"away"}`
	deferred := Result{Cluster: "b", Verdict: Deferred, Err: errors.New("later"), Operations: []*flotillav1.Operation{{}}}
	for name, c := range map[string]struct {
		format             Format
		key, first, second string
		result             Result
		want               string
	}{
		"objects":       {JSON, "", `{"n":9007199254740993}`, "", offline, `[{"cluster":"a","n":9007199254740993},{"cluster":"b",` + why + "}]\n"},
		"arrays":        {JSON, "", `[{"n":1},{"n":2}]`, `[{"n":3}]`, offline, `[{"cluster":"a","n":1},{"cluster":"a","n":2},{"cluster":"b","n":3},{"cluster":"b",` + why + "}]\n"},
		"user's keys":   {JSON, "values", `{"cluster":"mine"}`, "null", Result{Cluster: "b"}, `[{"cluster":"a","values":{"cluster":"mine"}},{"cluster":"b","values":null}]` + "\n"},
		"a failed test": {JSON, "", "", `{"n":1}`, offline, `[{"cluster":"b",` + why + `,"n":1}]` + "\n"},
		"deferred":      {JSON, "", "", `{"state":"deferred"}`, deferred, `[{"cluster":"b","state":"deferred"}]` + "\n"},
		"nothing":       {JSON, "", "[]", "[]", Result{Cluster: "b"}, "[]\n"},
		"YAML":          {YAML, "", `{"v":1}`, `{"v":2}`, Result{Cluster: "b"}, "- cluster: a\n  v: 1\n- cluster: b\n  v: 2\n"},
		"text":          {Table, "", "one", "two\n", Result{Cluster: "b"}, "# Cluster: a\none\n\n# Cluster: b\ntwo\n"},
	} {
		var out strings.Builder
		results := (&Printer{Out: &out, Format: c.format}).Results(c.key)
		err := errors.Join(results.Add(Result{Cluster: "a"}, []byte(c.first)), results.Add(c.result, []byte(c.second)), results.Close())
		if err != nil || out.String() != c.want {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", name, err, &out, c.want)
		}
	}
}

// play reports an upgrade on each of so many clusters, and fails the second.
func play(options ProgressOptions, count int) (results []Result) {
	var clusters []string
	for i := range count {
		clusters = append(clusters, fmt.Sprint("edge-", i))
	}
	board := NewBoard(options, clusters)
	defer board.Close()
	for i, cluster := range clusters {
		lane, result := board.Begin(cluster), Result{Cluster: cluster}
		report(NewProgress(lane.ProgressOptions()), board.frame)
		if i == 1 {
			result.Verdict, result.Err = Failed, errors.New("not ready\x1b[2J\nthe Pod's log")
		}
		board.End(lane, result)
		results = append(results, result)
	}
	return results
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%s", part, text)
		}
	}
}

func TestAFewClustersShowEveryStep(t *testing.T) {
	var out strings.Builder
	results := play(ProgressOptions{Out: &out, Warned: []string{"said before"}}, 3)
	wantParts(t, out.String(), "edge-0 | ==> wait\n", "edge-2 |   updated   Deployment shop/web\n",
		"edge-1 | failed: not ready\nedge-1 | the Pod's log\n", "edge-0 | WARNING: mind the gap\n", "WARNING on 3 clusters: mind the gap\n")
	if strings.Count(out.String(), "WARNING") != 2 {
		t.Errorf("warnings are repeated:\n%s", &out)
	}

	out.Reset()
	err := (&Printer{Out: &out}).Summary(results)
	if want := "CLUSTER\tRESULT   \tDETAIL\nedge-0 \tsucceeded\t-\nedge-2 \tsucceeded\t-\nedge-1 \tfailed   \tnot ready\n"; err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestAThousandClustersAreCounted(t *testing.T) {
	var out strings.Builder
	play(ProgressOptions{Out: &out}, 1000)
	wantParts(t, out.String(), "500/1000 clusters: 499 succeeded, 1 failed, 0 running\n", "| failed: not ready\n", "WARNING on 1000 clusters")
	if lines := strings.Count(out.String(), "\n"); lines > 25 || strings.Contains(out.String(), "\x1b") {
		t.Errorf("a pipe got %d lines:\n%s", lines, &out)
	}

	out.Reset()
	play(ProgressOptions{Out: &out, Width: func() int { return 200 }}, 10)
	wantParts(t, out.String(), " 9/10 clusters: 8 succeeded, 1 failed, 1 running", "edge-9  wait (0/1 ready): Deployment shop/web: 0 of 2 replicas are available\n")
	if _, last, _ := strings.Cut(out.String(), "\x1b[JWARNING on 10"); last == "" || strings.Contains(last, "running") {
		t.Errorf("the footer stays on the terminal: %q", last)
	}
}
