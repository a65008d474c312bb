package view

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const testEvent = "test"

// Sections choose the optional parts of a revision's table. JSON has them all.
type Sections struct {
	// Headline comes first.
	Headline string
	Chart    bool
	Values   bool
	// Manifest also shows the hooks.
	Manifest  bool
	HideNotes bool
}

// Revision prints a revision as Helm does after an install, an upgrade or a
// test. A plain table needs no content but the notes.
func (p *Printer) Revision(revision *flotillav1.Revision, content *flotillav1.RevisionContent, show Sections) error {
	r, err := p.release(revision, content)
	if err != nil {
		return err
	}
	return p.print(r, func(w *page) {
		if show.Headline != "" {
			w.line("%s", show.Headline)
		}
		p.heading(w, revision, show.Chart)
		p.tests(w, revision)
		if show.Values {
			computed, err := chart.ComputedValues(content)
			w.err = errors.Join(w.err, err)
			w.line("USER-SUPPLIED VALUES:")
			p.yaml(w, orNull(r.Config))
			w.line("\nCOMPUTED VALUES:")
			p.yaml(w, computed)
			w.line("")
		}
		if show.Manifest {
			w.WriteString(p.verbatim(fmt.Sprintf("HOOKS:\n%sMANIFEST:\n%s\n", hooksText(content.GetHooks()), content.GetManifest())))
		}
		if !show.HideNotes {
			w.notes(content.GetNotes())
		}
	})
}

// heading adds Helm's lines in Helm's places, and then the cluster.
func (p *Printer) heading(w *page, revision *flotillav1.Revision, withChart bool) {
	w.line("NAME: %s", revision.GetRelease().GetName())
	if revision.GetLastDeployed() != nil {
		w.line("LAST DEPLOYED: %s", p.time(revision.GetLastDeployed()).Format(time.ANSIC))
	}
	p.field(w, "NAMESPACE", revision.GetRelease().GetNamespace(), cyan)
	status := helmrecord.StatusName(revision.GetStatus())
	p.field(w, "STATUS", status, styleOf(status))
	w.line("REVISION: %d", revision.GetNumber())
	if c := revision.GetChart(); withChart {
		w.line("CHART: %s\nVERSION: %s\nAPP_VERSION: %s", c.GetName(), c.GetVersion(), oneLine(c.GetAppVersion()))
	}
	w.line("DESCRIPTION: %s", revision.GetDescription())
	if cluster := revision.GetRelease().GetCluster(); cluster != "" {
		w.line("CLUSTER: %s", cluster)
	}
}

// tests adds the last run of each test. About tests that have not run it is
// silent, as Helm is.
func (p *Printer) tests(w *page, revision *flotillav1.Revision) {
	runs := slices.DeleteFunc(slices.Clone(revision.GetHookRuns()), func(run *flotillav1.HookRun) bool { return run.GetEvent() != testEvent })
	slices.SortStableFunc(runs, func(a, b *flotillav1.HookRun) int { return int(a.GetIndex() - b.GetIndex()) })
	if len(runs) == 0 && !revision.GetChart().GetHasTests() {
		w.line("TEST SUITE: None")
	}
	for _, run := range runs {
		w.line("TEST SUITE:     %s", oneLine(run.GetName()))
		w.line("Last Started:   %s", p.time(run.GetStarted()).Format(time.ANSIC))
		w.line("Last Completed: %s", p.time(run.GetCompleted()).Format(time.ANSIC))
		w.line("Phase:          %s", helmrecord.PhaseName(run.GetPhase()))
	}
}

// IsTest reports whether a hook is one of a chart's tests.
func IsTest(hook *flotillav1.Hook) bool { return slices.Contains(hook.GetEvents(), testEvent) }

func (w *page) notes(notes string) {
	if notes != "" {
		w.line("NOTES:\n%s", strings.TrimSpace(notes))
	}
}

// orNull makes no values print as null, as Helm's do once they are stored.
func orNull(values map[string]any) map[string]any {
	if len(values) == 0 {
		return nil
	}
	return values
}
