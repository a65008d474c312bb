package release_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestHistorySurvivesAKilledServer(t *testing.T) {
	chart := settings(t)
	var scopes []*fleettest.Scope
	for _, path := range fleet.Paths() {
		s := fleettest.NewScope(t, shared, path)
		s.Flotilla.OK("install", "app", chart, "--set", "value=one")
		s.Flotilla.OK("upgrade", "app", chart, "--set", "value=two")
		scopes = append(scopes, s)
	}

	fleettest.WhileDown(t, shared, func() {
		fleettest.Mentions(t, fleettest.NewTool(t, shared.CLI).Fails("cluster", "list"), shared.Server.Addr)
	})

	for _, s := range scopes {
		s.WantHistory("app", "1 superseded, 2 deployed")
		s.Flotilla.OK("rollback", "app", "1")
		wantSetting(t, s, "one")
	}
}

func TestOfflineClusterIsRefusedUntilItsAgentReturns(t *testing.T) {
	chart := settings(t)
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		s.Flotilla.OK("install", "app", chart, "--set", "value=before")
		func() {
			s.Agent.Kill()
			// The same flags: its token is spent, so it must use its stored identity.
			defer func() {
				fleettest.Check(t, s.Agent.Start(t.Context()))
				fleettest.Check(t, shared.AwaitOnline(t.Context()))
			}()
			fleettest.Check(t, shared.AwaitState(t.Context(), s.Name, "offline"))
			wantOneMessage(t, s.Flotilla.Fails("upgrade", "app", chart, "--set", "value=refused"), s.Name, "offline")
			s.WantHistory("app", "1 deployed")
		}()

		wantSetting(t, s, "before")
		s.Flotilla.OK("upgrade", "app", chart, "--set", "value=after")
		s.WantHistory("app", "1 superseded, 2 deployed")
		wantSetting(t, s, "after")
	}, fleet.GRPC, fleet.NATS)
}
