package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const incomplete = 4

type operation struct {
	ID, Verb, Name, State string
	Error                 struct{ Reason string }
}

func decode(t *testing.T, out fleet.Output) (o operation) {
	t.Helper()
	fleettest.Check(t, json.Unmarshal([]byte(out.Stdout), &o))
	return o
}

// running is a CLI that the test acts beside.
type running struct {
	*exec.Cmd
	t      *testing.T
	stdout *strings.Builder
	log    string
}

func (s scene) start(args ...string) running {
	s.t.Helper()
	r := running{s.Flotilla.Command(s.t.Context(), args...), s.t, &strings.Builder{}, filepath.Join(s.t.TempDir(), "stderr")}
	log, err := os.Create(r.log)
	fleettest.Check(s.t, err)
	defer log.Close()
	r.Stdout, r.Stderr = r.stdout, log
	fleettest.Check(s.t, r.Start())
	return r
}

func (r running) stderr() string {
	text, err := os.ReadFile(r.log)
	fleettest.Check(r.t, err)
	return string(text)
}

// await waits for a pattern in the progress, and returns its last group.
func (r running) await(pattern string) string {
	r.t.Helper()
	var match []string
	fleettest.Eventually(r.t, func() error {
		if match = regexp.MustCompile(pattern).FindStringSubmatch(r.stderr()); match == nil {
			return fmt.Errorf("no %s in:\n%s", pattern, r.stderr())
		}
		return nil
	})
	return match[len(match)-1]
}

func (r running) id() string { return r.await(`Operation (\S+): `) }

func (r running) exits(status int) fleet.Output {
	r.t.Helper()
	_ = r.Wait()
	if r.ProcessState.ExitCode() != status {
		r.t.Fatalf("%s, want the status %d\n%s", r.ProcessState, status, r.stderr())
	}
	return fleet.Output{Stdout: r.stdout.String(), Stderr: r.stderr()}
}

func TestDetachListShowAndWatch(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	first := strings.TrimSpace(s.Flotilla.OK(s.deploy("--set", "hold=true", "--detach")...))
	letGo := s.awaitHold()
	second := fleettest.JSON[operation](s.Flotilla, s.deploy("--set", "value=queued", "--detach")...).ID

	equal(t, "the list", fmt.Sprint(fleettest.JSON[[]struct{ ID, State string }](s.Flotilla, "operation", "list", "web", "--unfinished")),
		fmt.Sprintf("[{%s queued} {%s running}]", second, first))
	fleettest.Mentions(t, s.Flotilla.OK("status", "web"), "pending-install", "OPERATION: "+first, "OPERATION: "+second)
	letGo()
	fleettest.Mentions(t, s.Flotilla.OK("operation", "watch", second), "succeeded")
	s.wantValue("queued")

	fleettest.Mentions(t, s.Flotilla.OK("operation", "show", first), "VERB: install", "STATE: succeeded", "created   ConfigMap", "HOOK: Pod hold", " ago)")
	equal(t, "the unfinished", s.Flotilla.OK("operation", "list", "--unfinished", "-o", "json"), "[]\n")
	equal(t, "the length of a limited list", len(fleettest.JSON[[]operation](s.Flotilla, "operation", "list", "--max", "1")), 1)
	fleettest.Mentions(t, s.Flotilla.Fails("operation", "cancel", first), "succeeded before it could be cancelled")
	for _, verb := range []string{"show", "watch", "cancel"} {
		fleettest.Mentions(t, s.Flotilla.Fails("operation", verb, "no-such-id"), "no-such-id")
	}
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	install := []string{"install", "web", s.chart, "--idempotency-key", "build 17"}
	equal(t, "the repeated output", s.Flotilla.OK(install...), s.Flotilla.OK(install...))
	fleettest.Mentions(t, s.Flotilla.Fails(append(install, "--set", "value=other")...), "idempotency key", "different request")
	s.WantHistory("web", "1 deployed")
	for range 2 {
		s.Flotilla.OK("uninstall", "web", "--idempotency-key", "build 18")
	}
}

func TestInterruptDetaches(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	cli := s.start(s.deploy("--set", "hold=true", "-o", "json")...)
	id, letGo := cli.id(), s.awaitHold()
	fleettest.Check(t, cli.Process.Signal(os.Interrupt))
	out := cli.exits(incomplete)
	fleettest.Mentions(t, out.Stderr, "flotilla operation watch "+id, "flotilla operation cancel "+id)
	equal(t, "the printed ID", decode(t, out).ID, id)

	letGo()
	s.Flotilla.OK("operation", "watch", id)
	s.WantHistory("web", "1 deployed")
}

func TestCancel(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Flotilla.OK(s.deploy()...)
	cli := s.start(s.deploy("--set", "hold=true,value=cancelled", "-o", "json")...)
	id, letGo := cli.id(), s.awaitHold()
	queued := strings.TrimSpace(s.Flotilla.OK("uninstall", "web", "--detach"))
	for _, id := range []string{queued, id, id} {
		equal(t, "the state", fleettest.JSON[operation](s.Flotilla, "operation", "cancel", id).State, "cancelled")
	}
	equal(t, "the reason", decode(t, cli.exits(1)).Error.Reason, "REASON_CANCELLED")

	letGo()
	// This runs after whatever might be left of the cancelled work.
	s.Flotilla.OK("test", "web")
	s.wantValue("default")
	s.WantHistory("web", "1 deployed, 2 failed")
}

func TestOfflineCluster(t *testing.T) {
	t.Parallel()
	s, agent := newScene(t, nil).ownCluster()
	s.Flotilla.OK(s.deploy()...)
	agent.Kill()
	fleettest.Check(t, shared.AwaitState(t.Context(), s.Namespace, "offline"))
	fleettest.Mentions(t, s.Flotilla.Fails(s.deploy()...), "offline", "last seen", "--offline=defer")
	fleettest.Mentions(t, s.Flotilla.OK("status", "web"), "STATUS: deployed", " ago); live objects are not shown")

	postpone := func(flags ...string) string {
		out := s.Flotilla.Exits(incomplete, append(s.deploy("--offline=defer", "-o", "json"), flags...)...)
		o := decode(t, out)
		equal(t, "the state", o.State, "deferred")
		fleettest.Mentions(t, out.Stderr, "flotilla operation watch "+o.ID)
		return o.ID
	}
	reason := func(id string) string {
		return decode(t, s.Flotilla.Exits(1, "operation", "watch", id, "-o", "json")).Error.Reason
	}
	equal(t, "the reason", reason(postpone("--set", "value=expired", "--offline-expiry", "2s")), "REASON_EXPIRED")
	older, newest := postpone("--set", "value=older"), postpone("--set", "value=newest")
	equal(t, "the reason", reason(older), "REASON_SUPERSEDED")

	fleettest.Check(t, agent.Launch())
	s.Flotilla.OK("operation", "watch", newest)
	s.wantValue("newest")
	s.WantHistory("web", "1 superseded, 2 deployed")
}

func TestAClusterThatGoesAwayLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	s, agent := newScene(t, nil).ownCluster()
	id := strings.TrimSpace(s.Flotilla.OK(s.deploy("--set", "hold=true", "--detach")...))
	s.awaitHold()
	agent.Kill()
	fleettest.Mentions(t, s.Flotilla.Exits(incomplete, "operation", "watch", id, "--timeout", "100ms").Stderr, "out of reach", "operation watch "+id)
	fleettest.Mentions(t, s.Flotilla.Exits(incomplete, "operation", "cancel", id).Stderr, "will be stopped when it is back")

	fleettest.Check(t, agent.Launch())
	equal(t, "the state", decode(t, s.Flotilla.Exits(1, "operation", "watch", id, "-o", "json")).State, "cancelled")
	s.wantConfigMaps()
}

func TestTheServerRestarts(t *testing.T) {
	s := newScene(t, nil)
	patient := s.start(s.deploy("--set", "hold=true")...)
	id, letGo := patient.id(), s.awaitHold()
	impatient := s.start("operation", "watch", id, "--timeout", "100ms")
	impatient.id()

	shared.Server.Kill()
	gaveUp := impatient.exits(incomplete)
	fleettest.Check(t, shared.Server.Start(t.Context()))
	fleettest.Check(t, shared.AwaitOnline(t.Context()))
	letGo()
	fleettest.Mentions(t, gaveUp.Stderr, "can't reach the server", "flotilla operation watch "+id)
	out := patient.exits(0)
	fleettest.Mentions(t, out.Stderr, "Reconnecting")
	fleettest.Mentions(t, out.Stdout, "STATUS: deployed")
	s.WantHistory("web", "1 deployed")
}
