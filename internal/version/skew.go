package version

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
)

// CheckSkew refuses an agent and a server of different major versions, or more
// than one minor version apart. A build counts as the version in its name,
// whatever follows the patch number. One without a version is not judged.
func CheckSkew(agent, server string) error {
	a, agentErr := semver.NewVersion(agent)
	s, serverErr := semver.NewVersion(server)
	if agentErr != nil || serverErr != nil || a.Major() == s.Major() && max(a.Minor(), s.Minor())-min(a.Minor(), s.Minor()) <= 1 {
		return nil //nolint:nilerr // Then the protocol's number alone decides.
	}
	gap, next := "old", "upgrade the agent"
	if a.GreaterThan(s) {
		gap, next = "new", "upgrade the server first, or downgrade the agent"
	}
	return fmt.Errorf("agent %.40s is too %s for server %.40s, which takes v%d.%d to v%d.%d: %s",
		agent, gap, server, s.Major(), max(s.Minor(), 1)-1, s.Major(), s.Minor()+1, next)
}
