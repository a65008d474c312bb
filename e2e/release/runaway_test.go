package release_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestALoopingChartIsRefusedWhileOthersGoOn(t *testing.T) {
	t.Parallel()
	s := fleettest.NewScope(t, shared, fleet.GRPC)
	looping := fleettest.Chart(t, fleettest.Files{
		"templates/a.yaml": fleettest.ConfigMap("never", "{{ range 1000000000 }}{{ range 1000000000 }}{{ end }}{{ end }}"),
	})
	unfinished := func() bool {
		return strings.Contains(s.Flotilla.OK("operation", "list", "-o", "json"), `"running"`)
	}
	refusal := make(chan fleet.Output, 1)
	go func() {
		out, _ := s.Flotilla.Run(t.Context(), "install", "looping", looping)
		refusal <- out
	}()
	fleettest.Eventually(t, func() error {
		if !unfinished() {
			return errors.New("the looping chart's operation has not started")
		}
		return nil
	})

	s.Flotilla.OK("install", "sound", settings(t))
	wantSetting(t, s, "default")
	if len(refusal) > 0 {
		t.Error("the sound release was made only after the looping one had ended")
	}

	out := <-refusal
	if out.Status != 1 {
		t.Errorf("the looping chart's exit status is %d", out.Status)
	}
	wantOneMessage(t, out.Stderr, "time limit of 15s", "--render-timeout")
	// The name is free, and the pool whole.
	s.Flotilla.OK("install", "looping", fleettest.Chart(t, fleettest.Files{"templates/a.yaml": fleettest.ConfigMap("mended", "a")}))
	s.WantHistory("looping", "1 deployed")
}
