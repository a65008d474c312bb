package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// median is NaN if there are no values, and so is whatever is worked out from it.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += math.Log(value)
	}
	return math.Exp(sum / float64(len(values)))
}

// line is one tool at one piece of work, and what it is compared with.
type line struct {
	work, tool    string
	series, rival series
}

func (l line) speedUp() float64 { return l.rival.seconds() / l.series.seconds() }

func (b *bench) printLines(title string, lines []line) {
	rows := [][]string{{"WORK", "TOOL", "RUNS", "TIME", "SPEED-UP", "REQUESTS", "OWN CPU", "CLUSTER CPU", "ON THE LINK"}}
	for _, l := range lines {
		if len(l.series) == 0 {
			continue
		}
		byTime := func(a, b sample) int { return cmp.Compare(a.took, b.took) }
		speedUp, carried := "", ""
		if len(l.rival) > 0 {
			speedUp = fmt.Sprintf("%.1f×", l.speedUp())
		}
		if bytes := l.series.median(func(s sample) float64 { return float64(s.carried) }); bytes > 0 {
			carried = fmt.Sprintf("%.0f KiB", bytes/1024)
		}
		rows = append(rows, []string{
			l.work, l.tool, fmt.Sprint(len(l.series)),
			fmt.Sprintf("%.2f s (%.2f-%.2f)", l.series.seconds(), slices.MinFunc(l.series, byTime).took.Seconds(), slices.MaxFunc(l.series, byTime).took.Seconds()),
			speedUp, fmt.Sprintf("%.0f", l.series.requests()),
			fmt.Sprintf("%.2f s", l.series.median(func(s sample) float64 { return s.own.Seconds() })),
			fmt.Sprintf("%.2f s", l.series.median(func(s sample) float64 { return s.planes.Seconds() })),
			carried,
		})
	}
	b.printTable(title, rows)
}

func (b *bench) printTable(title string, rows [][]string) {
	fmt.Fprintf(b.Report, "\n%s\n", title)
	table := tabwriter.NewWriter(b.Report, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}

// verdict is a target beside its result.
type verdict struct{ work, target, result, outcome string }

// atLeast and atMost judge a result, which has the target's unit.
func (b *bench) atLeast(work string, result, target float64, unit string) {
	b.judge(work, "at least", result, target, unit, result >= target)
}

func (b *bench) atMost(work string, result, target float64, unit string) {
	b.judge(work, "at most", result, target, unit, result <= target)
}

func (b *bench) judge(work, bound string, result, target float64, unit string, met bool) {
	v := verdict{work, fmt.Sprintf("%s %g%s", bound, target, unit), fmt.Sprintf("%.4g%s", math.Round(result*100)/100, unit), "MISSED"}
	switch {
	case math.IsNaN(result):
		v.result, v.outcome = "", "not measured"
	case met:
		v.outcome = "met"
	}
	b.verdicts = append(b.verdicts, v)
}

func (b *bench) printVerdicts() {
	rows := [][]string{{"WORK", "TARGET", "RESULT", ""}}
	for _, v := range b.verdicts {
		rows = append(rows, []string{v.work, v.target, v.result, v.outcome})
	}
	b.printTable("Targets", rows)
}
