package render

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"syscall"

	"github.com/flotilla-sh/flotilla/internal/chart"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/recent"
)

// workerFlag is followed by the memory limit. A program that forgets to call
// IsWorker refuses it as unknown, rather than start a second time.
const workerFlag = "--render-worker"

// maxStack has room for the deepest recursion that Helm allows an include. It
// ends one through tpl, which has no guard, well before that fills the memory.
const maxStack = 16 << 20

// A worker keeps at most maxCachedCharts loaded. Unpacked, they take at most one part
// in chartsShare of its memory limit.
const maxCachedCharts, chartsShare = 16, 16

// IsWorker reports whether a Pool started this process.
func IsWorker() bool { return len(os.Args) == 3 && os.Args[1] == workerFlag }

// RunWorker serves the Pool that started this process, until that is closed or
// its process ends. The caller must then exit: a template may still be running.
func RunWorker() error {
	limit, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		return fmt.Errorf("%s: %w", workerFlag, err)
	}
	// A service manager signals all of the server's processes, but the server
	// needs its workers while it drains.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM)
	// Rendering makes much garbage and keeps little.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(limit / 2)
	debug.SetMaxStack(maxStack)
	if err := confine(limit); err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}

	w := &worker{
		orders:  make(chan *order),
		out:     gob.NewEncoder(os.Stdout),
		bundles: recent.New[string, *chart.Bundle](limit / chartsShare),
		limit:   limit,
	}
	slog.SetDefault(slog.New(&w.log))
	// Reading goes on during a render, so that the end of the input is noticed
	// even under a template that never returns.
	ended := make(chan error, 2)
	go func() { ended <- w.read(os.Stdin) }()
	go func() { ended <- w.serve() }()
	return <-ended
}

// worker is the inside of a worker process.
type worker struct {
	orders  chan *order
	out     *gob.Encoder
	bundles *recent.Cache[string, *chart.Bundle]
	log     chart.LogHandler
	limit   int64
}

func (w *worker) read(input io.Reader) error {
	for in := gob.NewDecoder(input); ; {
		next := &order{}
		if err := in.Decode(next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the pool: %w", err)
		}
		w.orders <- next
	}
}

func (w *worker) serve() error {
	for idle := (&report{}); ; {
		if err := w.out.Encode(idle); err != nil {
			return fmt.Errorf("writing to the pool: %w", err)
		}
		*idle = report{}
		out, err := w.render(*(<-w.orders).Render)
		if logged := w.log.Take(); err == nil {
			out.Warnings = append(out.Warnings, logged...)
			out.CRDFiles = nil
		}
		idle = &report{Output: out, Problem: problem.ToProto(err), Charts: w.bundles.Keys(), Bloated: mapped() > w.limit/2}
	}
}

func (w *worker) render(in chart.Input) (*chart.Output, error) {
	digest := in.Chart.GetDigest()
	bundle := w.bundles.Get(digest)
	if bundle == nil {
		archive, err := w.ask(&report{NeedArchive: true})
		if err != nil {
			return nil, err
		}
		if bundle, err = chart.Load(archive); err != nil {
			return nil, err
		}
		if digest != "" {
			w.bundles.Add(digest, bundle, max(bundle.Size(), w.limit/chartsShare/maxCachedCharts))
		}
	}
	return bundle.Render(context.Background(), in, func(_ context.Context, request *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
		found, err := w.ask(&report{Lookup: request})
		return &modulev1.LookupResult{Json: found}, err
	})
}

func (w *worker) ask(question *report) ([]byte, error) {
	if err := w.out.Encode(question); err != nil {
		return nil, fmt.Errorf("writing to the pool: %w", err)
	}
	answer := <-w.orders
	return answer.Answer, problem.FromProto(answer.Problem)
}

// mapped returns the address space that the runtime has put to use. It never
// falls, as freed memory stays mapped.
func mapped() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
