package version_test

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/version"
)

func TestSkew(t *testing.T) {
	for _, c := range []struct{ agent, server, refusal string }{
		{"v0.3.9", "v0.3.0", ""},
		{"v0.2.0", "v0.3.7", ""},
		{"v0.4.0-rc.1", "v0.3.0-12-gabcdef0-dirty", ""},
		{"v1.9.0", "v1.10.0", ""},
		{"nightly", "v0.3.0", ""},
		{"v0.1.0-dev", "v0.3.0", "agent v0.1.0-dev is too old for server v0.3.0, which takes v0.2 to v0.4: upgrade the agent"},
		{"v0.5.0", "v0.3.0", "too new"},
		{"v2.0.0", "v1.0.0", "which takes v1.0 to v1.1: upgrade the server first"},
	} {
		err := version.CheckSkew(c.agent, c.server)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("agent %s and server %s: got %v, want %q", c.agent, c.server, err, c.refusal)
		}
	}
}
