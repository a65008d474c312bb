package client_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	running   = flotillav1.OperationState_OPERATION_STATE_RUNNING
	unknown   = flotillav1.OperationState_OPERATION_STATE_UNKNOWN
	succeeded = flotillav1.OperationState_OPERATION_STATE_SUCCEEDED
	failed    = flotillav1.OperationState_OPERATION_STATE_FAILED
)

// reports sends the states, and ends the call with the reason, if there is one.
func reports(reason flotillav1.Reason, states ...flotillav1.OperationState) turn {
	return func(_ context.Context, send func(flotillav1.OperationState)) error {
		for _, state := range states {
			send(state)
		}
		if reason == 0 {
			return nil
		}
		return problem.New(reason, "no more")
	}
}

// staysAt sends a state, and nothing after it.
func staysAt(state flotillav1.OperationState) turn {
	return func(ctx context.Context, send func(flotillav1.OperationState)) error {
		send(state)
		<-ctx.Done()
		return nil
	}
}

func install(chartDigest string) *flotillav1.Change {
	return &flotillav1.Change{Request: &flotillav1.Change_Install{Install: &flotillav1.InstallReleaseRequest{Chart: &flotillav1.ChartInput{Digest: chartDigest}}}}
}

func TestSubmit(t *testing.T) {
	away := reports(problem.Unavailable)
	for name, test := range map[string]struct {
		turns      []turn
		patience   time.Duration
		state      flotillav1.OperationState
		reason     flotillav1.Reason
		incomplete bool
		// calls is what the calls start with.
		calls string
	}{
		"success":                 {turns: []turn{reports(0, running, succeeded)}, state: succeeded, calls: "install"},
		"failure":                 {turns: []turn{reports(0, running, failed)}, state: failed, reason: problem.HookFailed, calls: "install"},
		"refusal":                 {turns: []turn{reports(problem.ClusterOffline)}, reason: problem.ClusterOffline, calls: "install"},
		"lost before the answer":  {turns: []turn{away, away, reports(0, succeeded)}, state: succeeded, calls: "install,install,install"},
		"lost after the answer":   {turns: []turn{reports(problem.Unavailable, running), away, reports(0, succeeded)}, state: succeeded, calls: "install,watch op-1,watch op-1"},
		"stream ends early":       {turns: []turn{reports(0, running), reports(0, succeeded)}, state: succeeded, calls: "install,watch op-1"},
		"forgotten by the server": {turns: []turn{reports(0, running), reports(problem.NotFound)}, state: running, reason: problem.NotFound, calls: "install,watch op-1"},
		"token revoked midway":    {turns: []turn{reports(problem.Unauthenticated, running)}, state: running, reason: problem.Unauthenticated, incomplete: true},
		"server stays away":       {turns: []turn{reports(0, running), away}, patience: time.Millisecond, state: running, reason: problem.Unavailable, incomplete: true},
		"never answered":          {turns: []turn{away}, patience: time.Millisecond, reason: problem.Unavailable, incomplete: true},
		"cluster stays away":      {turns: []turn{staysAt(unknown)}, patience: time.Millisecond, state: unknown, reason: problem.ClusterOffline, incomplete: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := serve(t, test.turns...)
			change := install("")
			operation, err := c.Submit(t.Context(), change, client.WatchOptions{Patience: test.patience})
			gaveUp, incomplete := errors.AsType[*client.IncompleteError](err)
			if operation.GetState() != test.state || problem.ReasonOf(err) != test.reason || incomplete != test.incomplete {
				t.Fatalf("got the state %s and the error %#v", operation.GetState(), err)
			}
			calls, keys := s.seen()
			if got := strings.Join(calls, ","); test.calls != "" && got != test.calls {
				t.Errorf("the calls are %s, want %s", got, test.calls)
			}
			if keys = slices.Compact(slices.Clone(keys)); len(keys) != 1 || keys[0] == "" || incomplete && gaveUp.IdempotencyKey != keys[0] {
				t.Errorf("the keys are %q, and the error is %#v", keys, err)
			}
			if change.GetInstall().GetSubmit() != nil {
				t.Error("the caller's change was modified")
			}
		})
	}
}

func TestContentIsSentOnlyIfTheServerLacksIt(t *testing.T) {
	s, c := serve(t, reports(0, succeeded))
	// This is more than gRPC takes in one message.
	archive := bytes.Repeat([]byte("chart"), 1<<20)
	for range 2 {
		if _, err := c.Submit(t.Context(), install(digest.Of(archive)), client.WatchOptions{}, archive); err != nil {
			t.Fatal(err)
		}
	}
	calls, keys := s.seen()
	if !slices.Equal(calls, []string{"upload", "install", "install"}) || keys[1] == keys[2] {
		t.Errorf("the calls are %q with the keys %q", calls, keys)
	}
}

func TestABrokenConnectionIsReportedAndMadeAgain(t *testing.T) {
	s, c := serve(t, staysAt(running), reports(0, succeeded))
	disconnects := 0
	_, err := c.Watch(t.Context(), "op-1", client.WatchOptions{
		OnDisconnect: func(error) { disconnects++ },
		OnUpdate: func(update *flotillav1.OperationUpdate) bool {
			if !client.Finished(update.GetOperation()) {
				s.web.CloseClientConnections()
			}
			return true
		},
	})
	if err != nil || disconnects != 1 {
		t.Errorf("got %v after %d disconnections", err, disconnects)
	}
}

func TestLeaving(t *testing.T) {
	_, c := serve(t, staysAt(running))
	operation, err := c.Watch(t.Context(), "op-1", client.WatchOptions{OnUpdate: func(*flotillav1.OperationUpdate) bool { return false }})
	if err != nil || operation.GetState() != running {
		t.Errorf("stopping gave %v, %v", operation, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	operation, err = c.Watch(ctx, "op-1", client.WatchOptions{OnUpdate: func(*flotillav1.OperationUpdate) bool { cancel(); return true }})
	if _, incomplete := errors.AsType[*client.IncompleteError](err); !incomplete || !errors.Is(err, context.Canceled) || operation.GetState() != running {
		t.Errorf("cancelling gave %v, %v", operation, err)
	}
}

func TestAServerThatWasNeverReachedFailsAtOnce(t *testing.T) {
	s, c := serve(t)
	_ = c.Close()
	s.web.Close()
	_, err := connect(t, s.config).Submit(t.Context(), install(""), client.WatchOptions{})
	if _, incomplete := errors.AsType[*client.IncompleteError](err); incomplete || !problem.Is(err, problem.Unavailable) || !strings.Contains(err.Error(), s.config.Server) {
		t.Errorf("got %#v", err)
	}
}

func TestListsFollowPages(t *testing.T) {
	_, c := serve(t)
	var got []string
	for release, err := range c.ListReleases(t.Context(), &flotillav1.ListReleasesRequest{Cluster: "edge-"}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, release.GetDescription())
	}
	if want := []string{"edge-0", "edge-1", "edge-2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadCredentials(t *testing.T) {
	s, _ := serve(t)
	for text, config := range map[string]client.Config{
		"who is this?":                   {Server: s.config.Server, CACert: s.config.CACert},
		"copied whole":                   {Server: s.config.Server, CACert: s.config.CACert, Token: "let\nme in"},
		"unknown authority; set ca-cert": {Server: s.config.Server, Token: s.config.Token},
	} {
		_, err := connect(t, config).Releases().ListReleases(t.Context(), &flotillav1.ListReleasesRequest{})
		if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "rpc error") {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	if _, err := client.New(client.Config{Server: s.config.Server, CACert: "text"}); !problem.Is(err, problem.Invalid) {
		t.Errorf("a ca-cert that is no certificate gave %v", err)
	}
}
