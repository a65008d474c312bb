package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	// shownGroups is how many groups of a release and an outcome are shown.
	shownGroups = 8
	// shownNames is how many clusters of a group or a wave are named.
	shownNames = 6
)

// planSheet is what a plan's text and its Markdown both say.
type planSheet struct {
	*Printer
	plan   *flotillav1.Plan
	counts PlanCounts
	full   bool

	overview []styledLine
	sections []planSection
	// folded says that something is left out.
	folded bool
}

type styledLine struct {
	style style
	text  string
}

// planSection is the details of a group.
type planSection struct {
	release, clusters, action string
	diff                      []diffLine
	notes                     []styledLine
}

func (p *Printer) planSheet(plan *flotillav1.Plan, full bool) *planSheet {
	s := &planSheet{Printer: p, plan: plan, counts: CountPlan(plan), full: full}
	var releases []string
	groups := map[string][]*flotillav1.PlanGroup{}
	for _, g := range plan.GetGroups() {
		release := g.GetNamespace() + "/" + g.GetName()
		if groups[release] == nil {
			releases = append(releases, release)
		}
		groups[release] = append(groups[release], g)
	}
	for _, release := range releases {
		if len(releases) > 1 {
			s.overview = append(s.overview, styledLine{bold, release})
		}
		for _, outcome := range []flotillav1.PlanOutcome{planChange, planUnchanged, planUnplanned, planFailed} {
			s.addGroups(release, slices.DeleteFunc(slices.Clone(groups[release]), func(g *flotillav1.PlanGroup) bool { return g.GetOutcome() != outcome }))
		}
	}
	return s
}

// addGroups adds the groups of a release that have one outcome.
func (s *planSheet) addGroups(release string, groups []*flotillav1.PlanGroup) {
	var rest []*flotillav1.PlanGroup
	if !s.full && len(groups) > shownGroups+1 {
		groups, rest, s.folded = groups[:shownGroups], groups[shownGroups:], true
	}
	for _, g := range groups {
		switch message := g.GetProblem().GetMessage(); g.GetOutcome() {
		case planChange:
			text := gist(g)
			if len(groups) > 1 && len(g.GetClusters()) <= 3 {
				text += "  (" + strings.Join(g.GetClusters(), ", ") + ")"
			}
			s.addRow(g.GetOutcome(), g.GetClusters(), text)
			s.addSection(release, g, groups[0])
		case planUnchanged:
			s.addRow(g.GetOutcome(), g.GetClusters(), s.names(g.GetClusters()))
			for _, warning := range g.GetWarnings() {
				s.overview = append(s.overview, styledLine{yellow, "    WARNING: " + warning})
			}
		default:
			first, _, more := strings.Cut(message, "\n")
			if s.addRow(g.GetOutcome(), g.GetClusters(), s.names(g.GetClusters())+": "+first); more {
				s.addSection(release, g, g)
			}
		}
	}
	if len(rest) == 0 {
		return
	}
	all := &flotillav1.PlanGroup{}
	for _, g := range rest {
		all.Clusters, all.Objects = append(all.Clusters, g.GetClusters()...), append(all.Objects, g.GetObjects()...)
	}
	text := s.names(all.GetClusters())
	if rest[0].GetOutcome() == planChange {
		text = fmt.Sprintf("%d more diffs, not shown; together: %s", len(rest), cmp.Or(countActions(all.GetObjects()), "no object changes"))
	}
	s.addRow(rest[0].GetOutcome(), all.GetClusters(), text)
}

func (s *planSheet) addRow(outcome flotillav1.PlanOutcome, clusters []string, text string) {
	label := word(outcome)
	if outcome == planChange {
		_, label, _ = strings.Cut(quantity(len(clusters), "cluster"), " ")
	}
	row := fmt.Sprintf("  %*d %-9s %s", len(fmt.Sprint(s.counts.Clusters)), len(clusters), label, text)
	s.overview = append(s.overview, styledLine{map[flotillav1.PlanOutcome]style{planUnplanned: yellow, planFailed: red}[outcome], row})
}

// addSection adds the details of a group, given the first of its release.
func (s *planSheet) addSection(release string, g, first *flotillav1.PlanGroup) {
	section := planSection{release: release, clusters: s.names(g.GetClusters()), diff: s.diffLines(g.GetObjects())}
	switch from, to := chartVersion(g.GetFromChart()), chartVersion(g.GetToChart()); {
	case g.GetOutcome() != planChange:
		section.action = word(g.GetOutcome())
	case from == "" || from == to:
		section.action = word(g.GetVerb()) + ", chart " + to
	default:
		section.action = word(g.GetVerb()) + ", chart " + from + " → " + to
	}
	if !s.full && len(section.diff) > shortDiff {
		var folded bool
		section.diff, folded = s.foldedLines(g.GetObjects())
		if g != first {
			if contrast := s.contrastLines(g.GetObjects(), first.GetObjects()); contrast != nil {
				section.diff, folded = contrast, true
			}
		}
		s.folded = s.folded || folded
	}
	note := func(s style, text string) { section.notes = append(section.notes, styledLine{s, text}) }
	for _, hook := range g.GetHooks() {
		note(cyan, fmt.Sprintf("Runs the %s hook %s %s", hook.GetEvent(), hook.GetKind(), hook.GetName()))
	}
	if len(g.GetAlsoChanges()) > 0 {
		note(plain, "The new revision differs in: "+strings.Join(g.GetAlsoChanges(), "; "))
	}
	for _, warning := range g.GetWarnings() {
		note(yellow, "WARNING: "+warning)
	}
	for line := range strings.Lines(g.GetProblem().GetMessage()) {
		note(red, strings.TrimSuffix(line, "\n"))
	}
	s.sections = append(s.sections, section)
}

func (s *planSheet) names(clusters []string) string {
	if s.full {
		return strings.Join(clusters, ", ")
	}
	s.folded = s.folded || len(clusters) > shownNames+1
	return abridge(clusters, shownNames)
}

// headline follows the plan's ID.
func (s *planSheet) headline() string {
	parts := []string{quantity(s.counts.Clusters, "cluster"), quantity(s.counts.Diffs, "distinct diff")}
	if s.counts.Diffs == 0 {
		parts[1] = "no changes"
	}
	switch left := s.plan.GetExpires().AsTime().Sub(s.Now()); {
	case s.counts.Failed > 0:
		parts = append(parts, fmt.Sprintf("failed on %d", s.counts.Failed))
	case s.counts.Diffs == 0 && s.counts.Unplanned > 0:
		parts = append(parts, fmt.Sprintf("%d unplanned", s.counts.Unplanned))
	case s.counts.Diffs == 0:
	case left <= 0:
		parts = append(parts, "expired")
	case s.Format == Markdown:
		// A comment is read long after it is written.
		parts = append(parts, "expires "+s.plan.GetExpires().AsTime().Format("2006-01-02 15:04 MST"))
	case left < time.Minute:
		parts = append(parts, "expires within a minute")
	default:
		parts = append(parts, "expires in "+timeSpan(durationpb.New(left.Round(time.Minute))))
	}
	return strings.Join(parts, ", ")
}

// waves describes the rollout, if there will be one.
func (s *planSheet) waves() (lines []string) {
	if s.counts.Diffs == 0 || s.counts.Failed > 0 {
		return nil
	}
	strategy := s.plan.GetStrategy()
	var rows [][]string
	for _, planned := range s.plan.GetWaves() {
		wave := planned.GetWave()
		parts := []string{s.names(planned.GetClusters())}
		if wave.GetApproval() {
			parts = append(parts, "after approval")
		}
		if parallel := cmp.Or(wave.GetParallel(), strategy.GetParallel()); parallel > 0 && int(parallel) < len(planned.GetClusters()) {
			parts = append(parts, fmt.Sprintf("%d at a time", parallel))
		}
		if soak := timeSpan(wave.GetSoak()); soak != "" {
			parts = append(parts, "soaks "+soak)
		}
		rows = append(rows, []string{wave.GetName(), quantity(len(planned.GetClusters()), "cluster"), strings.Join(parts, "; ")})
	}
	lines = aligned(rows)
	if percent := strategy.GetMaxFailuresPercent(); percent > 0 {
		lines = append(lines, fmt.Sprintf("Halts once more than %d%% of the clusters have failed.", percent))
	} else if budget := strategy.GetMaxFailures(); budget > 0 {
		lines = append(lines, fmt.Sprintf("Halts after more than %s.", quantity(budget, "failed cluster")))
	}
	if patience := timeSpan(strategy.GetDeferFor()); patience != "" {
		lines = append(lines, "Waits up to "+patience+" for a cluster that is offline at its turn.")
	}
	return lines
}

// aligned returns rows with their columns padded.
func aligned(rows [][]string) []string {
	widths := fit(rows)
	return each(rows, func(row []string) (line string) {
		for x, cell := range row {
			line += cell + padding(cell, widths[x]+2)
		}
		return strings.TrimRight(line, " ")
	})
}

// closing returns the last lines, with each command passed through code.
func (s *planSheet) closing(code func(string) string) (lines []string) {
	if s.folded {
		lines = append(lines, "To see all that is left out here: "+code("flotilla plan show "+s.plan.GetId()+" --full"))
	}
	if s.counts.Unplanned > 0 && s.counts.Diffs > 0 {
		lines = append(lines, "Applying this plan leaves alone what is unplanned: plan again for that.")
	}
	switch {
	case s.counts.Failed > 0:
		return append(lines, "Next: put right what failed, or leave its clusters out, and plan again.")
	case s.counts.Diffs == 0:
		return append(lines, "There is nothing to apply.")
	case !s.plan.GetExpires().AsTime().After(s.Now()):
		return append(lines, "Next: plan again.")
	}
	return append(lines, "Next: "+code("flotilla apply "+s.plan.GetId()))
}
