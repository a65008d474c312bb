package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/present"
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
	// appliedAs is the ID of the plan's rollout, if it has one.
	appliedAs string

	overview []styledLine
	sections []planSection
	// folded says that something is left out.
	folded bool
}

// planSection is the details of a group.
type planSection struct {
	release, clusters, action string
	diff                      []present.Line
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
			text := present.Gist(g)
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
		text = fmt.Sprintf("%d more diffs, not shown; together: %s", len(rest), cmp.Or(present.CountActions(all.GetObjects()), "no object changes"))
	}
	s.addRow(rest[0].GetOutcome(), all.GetClusters(), text)
}

func (s *planSheet) addRow(outcome flotillav1.PlanOutcome, clusters []string, text string) {
	label := present.Word(outcome)
	if outcome == planChange {
		_, label, _ = strings.Cut(present.Quantity(len(clusters), "cluster"), " ")
	}
	row := fmt.Sprintf("  %*d %-9s %s", len(fmt.Sprint(s.counts.Clusters)), len(clusters), label, text)
	s.overview = append(s.overview, styledLine{map[flotillav1.PlanOutcome]style{planUnplanned: yellow, planFailed: red}[outcome], row})
}

// addSection adds the details of a group, given the first of its release.
func (s *planSheet) addSection(release string, g, first *flotillav1.PlanGroup) {
	section := planSection{release: release, clusters: s.names(g.GetClusters()), diff: present.DiffLines(g.GetObjects(), s.Now())}
	switch from, to := present.ChartVersion(g.GetFromChart()), present.ChartVersion(g.GetToChart()); {
	case g.GetOutcome() != planChange:
		section.action = present.Word(g.GetOutcome())
	case from == "" || from == to:
		section.action = present.Word(g.GetVerb()) + ", chart " + to
	default:
		section.action = present.Word(g.GetVerb()) + ", chart " + from + " → " + to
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
	for i, hook := range g.GetHooks() {
		if name := hook.GetKind() + " " + hook.GetName(); i > 0 && g.GetHooks()[i-1].GetEvent() == hook.GetEvent() {
			section.notes[len(section.notes)-1].text += ", " + name
		} else {
			note(cyan, "Hooks at "+hook.GetEvent()+": "+name)
		}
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
	return Abridge(clusters, shownNames)
}
