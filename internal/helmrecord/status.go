package helmrecord

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// StatusName returns Helm's word for a status, such as "pending-install".
func StatusName(status flotillav1.Status) string {
	if status == flotillav1.Status_STATUS_UNSPECIFIED {
		return "unknown"
	}
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(status.String(), "STATUS_")), "_", "-")
}

// ParseStatus reverses StatusName. A word that it doesn't know is unspecified.
func ParseStatus(name string) flotillav1.Status {
	return flotillav1.Status(flotillav1.Status_value["STATUS_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))])
}

// Pending reports whether a status says that work is under way.
func Pending(status flotillav1.Status) bool {
	switch status {
	case flotillav1.Status_STATUS_PENDING_INSTALL, flotillav1.Status_STATUS_PENDING_UPGRADE,
		flotillav1.Status_STATUS_PENDING_ROLLBACK, flotillav1.Status_STATUS_UNINSTALLING:
		return true
	default:
		return false
	}
}

// PhaseName returns Helm's word for a hook's phase, or "" if it has not run.
func PhaseName(phase flotillav1.HookPhase) string {
	if phase == flotillav1.HookPhase_HOOK_PHASE_UNSPECIFIED {
		return ""
	}
	name := strings.TrimPrefix(phase.String(), "HOOK_PHASE_")
	return name[:1] + strings.ToLower(name[1:])
}

func parsePhase(name string) flotillav1.HookPhase {
	return flotillav1.HookPhase(flotillav1.HookPhase_value["HOOK_PHASE_"+strings.ToUpper(name)])
}

// maxCause keeps a long diagnosis, which the operation holds whole, out of history.
const maxCause = 500

// Failed returns a copy of a revision as it is recorded when making it has
// failed, described in Helm's words.
func Failed(revision *flotillav1.Revision, cause string) *flotillav1.Revision {
	failed := proto.CloneOf(revision)
	what := "Upgrade"
	switch {
	case revision.GetRollbackRevision() != 0:
		what = "Rollback"
	case proto.Equal(revision.GetFirstDeployed(), revision.GetLastDeployed()):
		what = "Release"
	}
	line, _, _ := strings.Cut(cause, "\n")
	failed.Status = flotillav1.Status_STATUS_FAILED
	failed.Description = fmt.Sprintf("%s %q failed: %.*s", what, revision.GetRelease().GetName(), maxCause, strings.TrimSuffix(line, ":"))
	return failed
}

// MergeRuns returns the last run of each hook, given the earlier runs and the later.
func MergeRuns(earlier, later []*flotillav1.HookRun) []*flotillav1.HookRun {
	var merged []*flotillav1.HookRun
	position := map[int32]int{}
	for _, runs := range [][]*flotillav1.HookRun{earlier, later} {
		for _, run := range runs {
			if i, seen := position[run.GetIndex()]; seen {
				merged[i] = run
				continue
			}
			position[run.GetIndex()] = len(merged)
			merged = append(merged, run)
		}
	}
	return merged
}
