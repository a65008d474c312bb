package release_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const unschedulable = `apiVersion: v1
kind: Pod
metadata: {name: stuck}
spec:
  nodeSelector: {absent: "true"}
  containers: [{name: main, image: none}]
`

func TestInterruptSaysWhatGoesOn(t *testing.T) {
	t.Parallel()
	x := newTrio(t)
	install := []string{"install", "app", fleettest.Chart(t, fleettest.Files{"templates/pod.yaml": unschedulable}), "--wait", "--parallel", "1"}
	var stdout, stderr strings.Builder
	cmd := x.all.Command(t.Context(), append(install, "-o", "json")...)
	cmd.Stdout = &stdout
	progress, err := cmd.StderrPipe()
	fleettest.Check(t, err)
	fleettest.Check(t, cmd.Start())
	lines := bufio.NewScanner(io.TeeReader(progress, &stderr))
	for sent := false; lines.Scan(); {
		if !sent && strings.Contains(lines.Text(), "waiting") {
			sent = true
			fleettest.Check(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 4 {
		t.Fatalf("%s, want the status 4\n%s", cmd.ProcessState, &stderr)
	}
	var entries []entry
	fleettest.Check(t, json.Unmarshal([]byte(stdout.String()), &entries))
	x.want(entries, func(e entry) any { return e.Error.Reason }, "local= via-grpc=REASON_CANCELLED via-nats=REASON_CANCELLED")
	fleettest.Mentions(t, stderr.String(), entries[0].ID, "go on without the CLI on: local\n", "as they were: via-grpc, via-nats\n", "flotilla plan and flotilla apply")
	x.want(x.entries(0, x.cli, "operation", "list"), stateOf, "local=running")

	key := regexp.MustCompile(`--idempotency-key \w+`).FindString(stderr.String())
	resumed := x.entries(0, x.all, append(append(install, "--detach"), strings.Fields(key)...)...)
	if len(resumed) != 3 || resumed[0].ID != entries[0].ID {
		t.Errorf("the repeated command gave %+v, after %+v", resumed, entries)
	}
	for _, e := range resumed {
		_, _ = x.cli.Run(t.Context(), "operation", "cancel", e.ID) // The Pod would be awaited for minutes.
	}
}

func TestWaitingClustersOutlastARestartOfTheServer(t *testing.T) {
	x, dir := newTrio(t), t.TempDir()
	// The post-renderer holds the first cluster just before it submits, until the server is gone.
	held, resume := filepath.Join(dir, "held"), filepath.Join(dir, "resume")
	renderer := fleettest.Script(t, `: > "$1"; until [ -e "$2" ]; do sleep 0.1; done; cat`)
	cmd := x.all.Command(t.Context(), "install", "app", settings(t), "--parallel", "1",
		"--post-renderer", renderer, "--post-renderer-args", held, "--post-renderer-args", resume)
	log, err := os.Create(filepath.Join(dir, "log"))
	fleettest.Check(t, err)
	defer log.Close()
	cmd.Stderr = log
	fleettest.Check(t, cmd.Start())
	fleettest.Eventually(t, func() error {
		_, err := os.Stat(held)
		return err
	})
	fleettest.WhileDown(t, shared, func() { fleettest.Check(t, os.WriteFile(resume, nil, 0o600)) })
	if err := cmd.Wait(); err != nil {
		text, _ := os.ReadFile(log.Name())
		t.Fatalf("%v\n%s", err, text)
	}
	x.wantLive("default")
}
