package chaos

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// Bound is how long an interrupted operation may take once its parts are back.
const Bound = 30 * time.Second

// Result is what one round showed.
type Result struct {
	Round      int
	Fault, Rig string
	Carrier    fleet.Path
	// Defaults is set if the timings were production's, and Crowded if five
	// upgrades of one release ran at once.
	Defaults, Crowded bool
	// Held says where each operation stood.
	Held []Hold
	// Interrupted is the number of releases with a command in progress when the
	// fault struck. If there was none, the fault doesn't count.
	Interrupted int
	// Recovery is the time from the parts being back to the end of the last
	// operation, or of the last repair.
	Recovery time.Duration
	// HookCopies counts the hooks that ran again because the very request that
	// creates them was delivered late. Kubernetes offers no way to refuse it.
	HookCopies int
	// Err is the promise that was broken, if any.
	Err error
}

// Hold is a step of a verb, and which side of it.
type Hold struct {
	Step  string
	After bool
}

func (r Result) String() string {
	line := fmt.Sprintf("round %3d  %-4s  %-25s  %4.1f s", r.Round, r.Carrier, r.Fault, r.Recovery.Seconds())
	for _, note := range []struct {
		applies bool
		text    string
	}{{r.Defaults, "default timings"}, {r.Crowded, "five upgrades"}, {r.HookCopies > 0, "a late create ran a hook again"}, {r.Interrupted == 0, "missed"}} {
		if note.applies {
			line += ", " + note.text
		}
	}
	if r.Err == nil && r.Recovery <= Bound {
		return line
	}
	for _, h := range r.Held {
		line += "\n    held: " + h.Step
		if h.After {
			line += ", its answer"
		}
	}
	if r.Err != nil {
		line += fmt.Sprintf("\n    FAILED on %s: %s", r.Rig, strings.ReplaceAll(r.Err.Error(), "\n", "\n    "))
	}
	return line
}

// Report is what a run showed.
type Report struct {
	Seed    uint64
	Results []Result
	// steps holds every step that a rehearsal saw.
	steps map[string]bool
	// replicated is set by RunReplicas.
	replicated bool
}

func (r *Report) noteStep(step string) {
	if r.steps == nil {
		r.steps = map[string]bool{}
	}
	r.steps[step] = true
}

func (r Report) where(keep func(Result) bool) []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return !keep(result) })
}

// Failed returns the rounds that broke a promise.
func (r Report) Failed() []Result { return r.where(func(r Result) bool { return r.Err != nil }) }

// Slow returns the rounds that took longer than Bound to recover.
func (r Report) Slow() []Result { return r.where(func(r Result) bool { return r.Recovery > Bound }) }

// Struck returns the rounds whose fault interrupted something.
func (r Report) Struck() []Result { return r.where(func(r Result) bool { return r.Interrupted > 0 }) }

// Print writes a row for each fault, and the totals.
func (r Report) Print(w io.Writer) {
	struck := r.Struck()
	slices.SortFunc(struck, func(a, b Result) int { return cmp.Compare(a.Round, b.Round) })
	var names []string
	rows := map[string][]Result{}
	for _, result := range struck {
		names = append(names, result.Fault)
		rows[result.Fault] = append(rows[result.Fault], result)
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "FAULT\tTIMES\tOPERATIONS\tSTEPS\tFAILED\tMEDIAN\tSLOWEST\tSLOWEST, DEFAULT TIMINGS\tHOOK COPIES")
	if r.replicated {
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		r.printRow(table, name, rows[name])
	}
	if len(struck) > 0 {
		r.printRow(table, "all", struck)
	}
	_ = table.Flush()
	fmt.Fprintf(w, "\nSeed %d: %d faults, %d failed, %d over the bound of %s. Rounds that interrupted nothing and don't count: %d.\n",
		r.Seed, len(struck), len(r.Failed()), len(r.Slow()), Bound, len(r.Results)-len(struck))
	target := "chaos"
	if r.replicated {
		target = "chaos-replicas"
	}
	for _, result := range slices.Concat(r.Failed(), r.Slow()) {
		fmt.Fprintf(w, "To replay %s on %s: make %s SEED=%d ROUND=%d\n", result.Fault, result.Carrier, target, r.Seed, result.Round)
	}
}

func (r Report) printRow(w io.Writer, name string, results []Result) {
	var operations, failed, copies int
	var times []time.Duration
	var slowestByDefault time.Duration
	steps := map[string]bool{}
	for _, result := range results {
		operations += result.Interrupted
		copies += result.HookCopies
		times = append(times, result.Recovery)
		if result.Err != nil {
			failed++
		}
		if result.Defaults {
			slowestByDefault = max(slowestByDefault, result.Recovery)
		}
		for _, h := range result.Held {
			steps[h.Step] = true
		}
	}
	slices.Sort(times)
	fmt.Fprintf(w, "%s\t%d\t%d\t%d of %d\t%d\t%s\t%s\t%s\t%d\n", name, len(results), operations, len(steps), len(r.steps), failed,
		seconds(times[len(times)/2]), seconds(times[len(times)-1]), seconds(slowestByDefault), copies)
}

func seconds(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
