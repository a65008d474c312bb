package release_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// TestCharts takes charts through all four verbs on every path, with hooks off.
// E2E_CHARTS names chart directories, separated by spaces, to use in place of
// ours. A file NAME.values.yaml beside one is passed with -f.
func TestCharts(t *testing.T) {
	t.Parallel()
	charts := strings.Fields(os.Getenv("E2E_CHARTS"))
	if len(charts) == 0 {
		charts = []string{storefront, "../testdata/charts/operator"}
	}
	for _, chart := range charts {
		t.Run(filepath.Base(chart), func(t *testing.T) {
			// The upgrade is to a copy with one more object, which suits any chart.
			next := filepath.Join(t.TempDir(), "next")
			fleettest.Check(t, os.CopyFS(next, os.DirFS(chart)))
			added := fleettest.ConfigMap("added-by-the-upgrade", "new")
			fleettest.Files{"templates/added-by-the-upgrade.yaml": added}.Write(t, next)

			release, flags := filepath.Base(chart), append(fleet.ValuesArgs(chart), "--no-hooks")
			fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
				s.Flotilla.OK(slices.Concat([]string{"install", release, chart}, flags)...)
				first := s.Flotilla.OK("get", "manifest", release)
				wantApplied(t, s, release, first)

				s.Flotilla.OK(slices.Concat([]string{"upgrade", release, next}, flags)...)
				second := s.Flotilla.OK("get", "manifest", release)
				fleettest.Mentions(t, second, added)
				wantApplied(t, s, release, second)

				s.Flotilla.OK("rollback", release, "1", "--no-hooks")
				wantSameText(t, s.Flotilla.OK("get", "manifest", release), first)
				wantApplied(t, s, release, first)
				wantRemoved(t, s, added)
				s.WantHistory(release, "1 superseded, 2 superseded, 3 deployed")

				s.Flotilla.OK("uninstall", release, "--no-hooks")
				wantRemoved(t, s, second)

				// Only now does Helm see what the install saw: the chart's CRDs,
				// and none of its objects for lookup to find.
				wantHelmsRendering(t, s, first, slices.Concat([]string{release, chart}, flags))
			})
		})
	}
}

// wantHelmsRendering compares a manifest with `helm template` against the same
// cluster. A line is random, and exempt, if two runs of Helm disagree on it.
func wantHelmsRendering(t *testing.T, s *fleettest.Scope, manifest string, args []string) {
	t.Helper()
	lines := func(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }
	template := slices.Concat([]string{"template", "--dry-run=server"}, args)
	got, want := lines(manifest), lines(s.Helm.OK(template...))
	if !slices.Equal(got, want) {
		again := lines(s.Helm.OK(template...))
		for i := range min(len(got), len(want), len(again)) {
			if want[i] != again[i] {
				got[i] = want[i]
			}
		}
	}
	wantSameText(t, strings.Join(got, "\n"), strings.Join(want, "\n"))
}

// wantApplied checks that each object of a manifest is live and the release's.
func wantApplied(t *testing.T, s *fleettest.Scope, release, manifest string) {
	t.Helper()
	objects := s.Objects(manifest)
	if len(objects) == 0 {
		t.Fatal("the manifest has no objects")
	}
	for _, o := range objects {
		if o.Live == nil {
			t.Errorf("%s is not in the cluster", o)
		} else if owner := o.Live.GetAnnotations()["meta.helm.sh/release-name"]; owner != release {
			t.Errorf("%s belongs to %q", o, owner)
		}
	}
}

// wantRemoved checks that only the objects marked to be kept remain. One that
// waits for a finalizer counts as removed.
func wantRemoved(t *testing.T, s *fleettest.Scope, manifest string) {
	t.Helper()
	for _, o := range s.Objects(manifest) {
		keep := o.Declared.GetAnnotations()["helm.sh/resource-policy"] == "keep"
		if remains := o.Live != nil && o.Live.GetDeletionTimestamp() == nil; remains != keep {
			t.Errorf("%s: remains is %t, but keep is %t", o, remains, keep)
		}
	}
}

// wantSameText names only the first line that differs, as manifests are long.
func wantSameText(t *testing.T, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	const end = "(the end)"
	gotLines, wantLines := append(strings.Split(got, "\n"), end), append(strings.Split(want, "\n"), end)
	i := 0
	for gotLines[i] == wantLines[i] {
		i++
	}
	t.Errorf("line %d differs, after %.200q\n got: %.200q\nwant: %.200q", i+1, gotLines[max(0, i-3):i], gotLines[i], wantLines[i])
}
