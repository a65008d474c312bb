package fleettest

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// Launch starts a daemon and doesn't wait for it. Its latest run ends with the test.
func Launch(t *testing.T, d *fleet.Daemon) *fleet.Daemon {
	t.Helper()
	Check(t, d.Launch())
	t.Cleanup(func() { d.Kill() })
	return d
}

// WhileDown kills the server, and has the fleet online again after work, even if that fails.
func WhileDown(t *testing.T, f *fleet.Fleet, work func()) {
	t.Helper()
	f.Server.Kill()
	defer func() {
		Check(t, f.Server.Start(t.Context()))
		Check(t, f.AwaitOnline(t.Context()))
	}()
	work()
}

// Admin returns what a server's admin.yaml says.
func Admin(t *testing.T, s *fleet.Server) client.Config {
	t.Helper()
	config, err := fleet.ReadConfig(s.AdminFile())
	Check(t, err)
	return config
}
