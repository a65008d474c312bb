package transport_test

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// install starts one, and returns where its outcome will be.
func (s *site) install(release string, files fleettest.Files) <-chan error {
	chart, outcome := fleettest.Chart(s.t, files), make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
		defer cancel()
		_, err := s.cli.Run(ctx, "install", release, chart, "--cluster", s.name, "-n", s.name)
		outcome <- err
	}()
	return outcome
}

// hold starts an install and waits for its hook. finish lets it succeed.
func (s *site) hold() (finish func()) {
	s.t.Helper()
	outcome := s.install("held", fleettest.Files{"templates/hook.yaml": fleettest.HeldJob("pre-install"), "templates/a.yaml": fleettest.ConfigMap("held", "x")})
	complete := fleettest.AwaitHeldJob(s.t, shared.Cluster(fleet.Local).Client.BatchV1().Jobs(s.name))
	return func() {
		s.t.Helper()
		complete()
		fleettest.Check(s.t, <-outcome)
	}
}

func configMaps(count int) fleettest.Files {
	files := fleettest.Files{}
	for i := range count {
		files[fmt.Sprintf("templates/%d.yaml", i)] = fleettest.ConfigMap(fmt.Sprint("map-", i), "x")
	}
	return files
}

func TestAgentDrainsBeforeItStops(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		agent := s.join(append(endlessLease(), "--graceful-shutdown-timeout", "1h")...)
		finish := s.hold()
		fleettest.Check(t, agent.Signal(syscall.SIGTERM))
		fleettest.Eventually(t, func() error {
			if _, err := agent.Probe(t.Context(), "/readiness"); err == nil {
				return errors.New("the draining agent is ready")
			}
			return nil
		})
		s.await(agent, "releases_changing 1")
		finish()
		fleettest.Check(t, s.exit(agent))
	})
}

func TestStandbyResumesWhatOutlastsTheDrain(t *testing.T) {
	onBoth(t, func(_ *testing.T, s *site) {
		leader := s.join("--graceful-shutdown-timeout", "100ms")
		standby := s.launch("--join", s.token)
		finish := s.hold()
		s.stop(leader)
		s.await(standby, "releases_changing 1")
		finish()
	})
}

func TestFrozenAgentHoldsUpNoOther(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		other := newSite(t, s.path)
		other.join()
		agent := s.join()
		finish := s.hold()
		fleettest.Check(t, agent.Pause())
		fleettest.Check(t, <-other.install("app", configMaps(1)))
		fleettest.Check(t, agent.Resume())
		finish()
	})
}

func TestRequestRateIsLimited(t *testing.T) {
	t.Parallel()
	s := newSite(t, fleet.GRPC)
	s.join("--kube-api-qps", "20", "--kube-api-burst", "1")
	began := time.Now()
	fleettest.Check(t, <-s.install("app", configMaps(41)))
	// Load can only make this longer.
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("41 writes at 20 a second took %s", took)
	}
}
