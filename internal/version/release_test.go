package version

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
)

// A build without a stamp or a recorded version is judged as unreleased. If that
// fell behind the tags, such a server would take agents too old and refuse its own.
func TestUnreleasedKeepsUpWithTheTags(t *testing.T) {
	// A copy of the source without its repository has no tags.
	tags, _ := exec.CommandContext(t.Context(), "git", "tag", "--merged", "HEAD", "--list", "v*").Output()
	own := semver.MustParse(unreleased)
	for tag := range strings.FieldsSeq(string(tags)) {
		if released, err := semver.NewVersion(tag); err == nil && own.LessThan(semver.New(released.Major(), released.Minor(), 0, "0", "")) {
			t.Errorf("%s is tagged, but an unstamped build says %s: raise the constant, and the charts' appVersion with it", tag, unreleased)
		}
	}
}
