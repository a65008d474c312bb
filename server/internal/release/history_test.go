package release_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// history returns revisions numbered from 1, with the statuses named.
func history(statuses string) *storev1.History {
	h := &storev1.History{Inventory: "grown"}
	for i, name := range strings.Fields(statuses) {
		h.Revisions = append(h.Revisions, &storev1.Revision{Summary: &flotillav1.Revision{Number: int32(i + 1), Status: helmrecord.ParseStatus(name)}})
	}
	return h
}

func TestSurvivors(t *testing.T) {
	for _, c := range []struct {
		statuses string
		limit    int
		want     []int32
	}{
		{"superseded superseded deployed", 0, []int32{1, 2, 3}},
		{"superseded superseded deployed", 4, []int32{1, 2, 3}},
		{"superseded superseded deployed", 3, []int32{2, 3}},
		{"superseded deployed failed failed", 3, []int32{2, 4}},
		{"superseded deployed failed failed", 1, []int32{2}},
		{"failed failed", 1, nil},
	} {
		if got := release.Survivors(history(c.statuses), c.limit); !slices.Equal(got, c.want) {
			t.Errorf("%s with a limit of %d: got %v, want %v", c.statuses, c.limit, got, c.want)
		}
	}
}

func TestConclude(t *testing.T) {
	const install, upgrade, uninstall = flotillav1.Verb_VERB_INSTALL, flotillav1.Verb_VERB_UPGRADE, flotillav1.Verb_VERB_UNINSTALL
	fault := &flotillav1.Problem{Message: "no"}
	deleted := []*flotillav1.ObjectResult{{Action: flotillav1.Action_ACTION_DELETED}}
	for name, c := range map[string]struct {
		before string
		verb   flotillav1.Verb
		purge  bool
		result *modulev1.Result
		want   string
	}{
		"success supersedes and trims":      {"superseded deployed pending-upgrade", upgrade, false, &modulev1.Result{}, "2 superseded, 3 deployed, result"},
		"failure leaves the deployed one":   {"superseded deployed pending-upgrade", upgrade, false, &modulev1.Result{Problem: fault, Wrote: true}, "2 deployed, 3 failed, result"},
		"a refusal leaves no trace":         {"superseded deployed pending-upgrade", upgrade, false, &modulev1.Result{Problem: fault}, "1 superseded, 2 deployed, previous"},
		"Helm took the number":              {"superseded deployed pending-upgrade", upgrade, false, &modulev1.Result{Problem: fault, Wrote: true, Overtaken: true}, "1 superseded, 2 deployed, result"},
		"an install replaces":               {"superseded uninstalled pending-install", install, false, &modulev1.Result{}, "2 superseded, 3 deployed, result"},
		"an uninstall that keeps history":   {"superseded deployed uninstalling", uninstall, false, &modulev1.Result{}, "1 superseded, 2 superseded, 3 uninstalled, result"},
		"an uninstall that purges":          {"superseded superseded uninstalling", uninstall, true, &modulev1.Result{}, ""},
		"an uninstall stopped by its hook":  {"superseded superseded uninstalling", uninstall, true, &modulev1.Result{Problem: fault, Wrote: true}, "1 superseded, 2 superseded, 3 deployed, result"},
		"an uninstall that got part of way": {"superseded superseded uninstalling", uninstall, true, &modulev1.Result{Problem: fault, Wrote: true, Objects: deleted}, "1 superseded, 2 superseded, 3 failed, result"},
	} {
		t.Run(name, func(t *testing.T) {
			h := history(c.before)
			prepared := &storev1.Prepared{
				Verb: c.verb, Revision: &flotillav1.Revision{Number: 3, Status: release.Deployed},
				Keep: []int32{2}, Purge: c.purge, PreviousInventory: "previous", PreviousStatus: release.Deployed,
			}
			if c.verb == uninstall {
				prepared.Revision.Status = release.Uninstalled
			}
			release.Conclude(h, prepared, c.result, "result")
			var got strings.Builder
			for _, revision := range h.GetRevisions() {
				fmt.Fprintf(&got, "%d %s, ", revision.GetSummary().GetNumber(), helmrecord.StatusName(revision.GetSummary().GetStatus()))
			}
			if got := got.String() + h.GetInventory(); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
