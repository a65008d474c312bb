package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// sample is one run of one command.
type sample struct {
	took     time.Duration
	requests int
}

// row is one kind of work on one chart, with each tool's samples.
type row struct {
	chart, work string
	samples     [contenderCount][]sample
}

type summary struct{ seconds, fastest, slowest, requests float64 }

func summarise(samples []sample) summary {
	var seconds, requests []float64
	for _, s := range samples {
		seconds = append(seconds, s.took.Seconds())
		requests = append(requests, float64(s.requests))
	}
	return summary{median(seconds), slices.Min(seconds), slices.Max(seconds), median(requests)}
}

func (s summary) time() string {
	return fmt.Sprintf("%.2f s (%.2f-%.2f)", s.seconds, s.fastest, s.slowest)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func report(w io.Writer, rows []row) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "CHART\tWORK\tHELM\tFLOTILLA\tSPEED-UP\tHELM REQUESTS\tFLOTILLA REQUESTS")
	for _, r := range rows {
		helm, flotilla := summarise(r.samples[helmIndex]), summarise(r.samples[flotillaIndex])
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.1f×\t%.0f\t%.0f\n",
			r.chart, r.work, helm.time(), flotilla.time(), helm.seconds/flotilla.seconds, helm.requests, flotilla.requests)
	}
	return table.Flush()
}
