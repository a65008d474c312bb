package render

import (
	"github.com/flotilla-sh/flotilla/internal/chart"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// The pool and a worker take turns, in gob over the worker's standard input and
// output. Both are the same program, so the format needs no version.

// order is what the pool sends: a render to start, or the answer to a question.
type order struct {
	Render *chart.Input
	// Answer is the archive or the JSON that was asked for.
	Answer []byte
	// Problem is given in place of an answer, and ends the render.
	Problem *flotillav1.Problem
}

// report is what a worker sends: a question, or that it is idle. Its first
// report says that it has started.
type report struct {
	NeedArchive bool
	Lookup      *modulev1.LookupRequest

	Output  *chart.Output
	Problem *flotillav1.Problem
	// Charts are the digests that it has loaded.
	Charts []string
	// Bloated asks to be replaced, as it holds on to much of its memory limit.
	Bloated bool
}

func (r *report) isQuestion() bool { return r.NeedArchive || r.Lookup != nil }
