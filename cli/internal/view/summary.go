package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Verdict is how a command ended on one cluster.
type Verdict int

// The verdicts, from best to worst.
const (
	Succeeded Verdict = iota
	Accepted
	Deferred
	Incomplete
	NotBegun
	Failed
)

func (v Verdict) String() string {
	return [...]string{"succeeded", "accepted", "deferred", "incomplete", "not begun", "failed"}[v]
}

// Result is what a command did on one of several clusters.
type Result struct {
	Cluster string
	Verdict Verdict
	// Err is set unless the verdict is Succeeded or Accepted.
	Err error
	// Operations are those that the command made, as last seen.
	Operations []*flotillav1.Operation
	// Detail is what a command that makes none found, in a few words.
	Detail string
}

// Summary prints a line for each cluster. The worst come last, where a long
// table leaves them on the screen.
func (p *Printer) Summary(results []Result) error {
	results = slices.Clone(results)
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(a.Verdict, b.Verdict) })
	shown := func(row ...string) []string { return row }
	if !slices.ContainsFunc(results, func(r Result) bool { return len(r.Operations) > 0 }) {
		shown = func(row ...string) []string { return slices.Delete(row, 2, 4) }
	}
	var w page
	p.table(&w, true, shown("CLUSTER", "RESULT", "REVISION", "OPERATION", "DETAIL"), each(results, func(r Result) []string {
		var revision, id string
		if len(r.Operations) == 1 {
			revision, id = number(r.Operations[0].GetRevision().GetNumber()), r.Operations[0].GetId()
		} else {
			id = strings.Join(each(unfinished(r.Operations), (*flotillav1.Operation).GetId), ",")
		}
		return shown(r.Cluster, r.Verdict.String(), orDash(revision), orDash(id), orDash(r.detail()))
	}))
	_, err := w.WriteTo(p.Out)
	return err
}

func (r Result) detail() string {
	switch {
	case r.Err != nil:
		return firstLine(r.Err.Error())
	case len(r.Operations) == 0:
		return r.Detail
	case len(r.Operations) > 1:
		return fmt.Sprintf("%d releases", len(r.Operations))
	}
	o := r.Operations[0]
	if counts := tally(o.GetObjects(), o.GetUnchanged()); counts != "" {
		return present.Word(o.GetVerb()) + ": " + counts
	}
	return present.Word(o.GetVerb())
}

// SharedNotes prints the notes of the first cluster that has some, and says if others differ.
func (p *Printer) SharedNotes(results []Result) error {
	var from, notes, differing string
	for _, r := range results {
		if r.Verdict != Succeeded || len(r.Operations) == 0 {
			continue
		}
		if its := r.Operations[0].GetNotes(); notes == "" {
			from, notes = r.Cluster, its
		} else if its != notes {
			differing = r.Cluster
		}
	}
	if notes == "" {
		return nil
	}
	var w page
	if w.notes(notes); differing != "" {
		w.line("(These are the notes on %s. Those on %s differ: see flotilla get notes.)", from, differing)
	}
	w.line("")
	_, err := w.WriteTo(p.Out)
	return err
}

// Tally counts clusters by verdict, as in "117 succeeded, 2 failed".
func Tally(results []Result) string {
	counts := map[Verdict]int{}
	for _, r := range results {
		counts[r.Verdict]++
	}
	return strings.Join(countVerdicts(counts), ", ")
}

func countVerdicts(counts map[Verdict]int) (parts []string) {
	for v := range Failed + 1 {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[v], v))
		}
	}
	return parts
}

func unfinished(operations []*flotillav1.Operation) []*flotillav1.Operation {
	return slices.DeleteFunc(slices.Clone(operations), client.Finished)
}
