package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/flotilla-sh/flotilla/internal/present"
)

const (
	// fewClusters is the most whose every step can still be read side by side.
	fewClusters = 5
	// A fleet tends to fail alike. So many errors get all their lines, and so
	// many their first; the rest wait for the summary.
	fullErrors, shownErrors = 5, 20
	// quietTime is the longest that a pipe goes without news of many clusters.
	quietTime = 30 * time.Second
)

// Board reports work on several clusters at once. A few get every line of
// their progress, behind their names; many get a count, and a line for each
// that goes wrong. On a terminal, what is running is redrawn below that.
type Board struct {
	options ProgressOptions
	total   int
	// nameWidth aligns the lines of different clusters.
	nameWidth int
	stop      chan struct{}
	ticker    sync.WaitGroup

	mu sync.Mutex
	// running is in order of start, so the slowest come first.
	running  []*Lane
	ended    int
	verdicts map[Verdict]int
	// warnings holds each warning once, and warned the number of clusters that gave it.
	warnings []string
	warned   map[string]int
	counted  time.Time
	footer   footer
}

// NewBoard starts a report on the clusters, which Close ends.
func NewBoard(options ProgressOptions, clusters []string) *Board {
	b := &Board{
		options: options, total: len(clusters), stop: make(chan struct{}),
		verdicts: map[Verdict]int{}, warned: map[string]int{}, counted: time.Now(),
	}
	for _, name := range clusters {
		b.nameWidth = max(b.nameWidth, len(name))
	}
	b.footer.begin("", 0)
	b.ticker.Go(func() { everyFrame(b.stop, b.frame) })
	return b
}

// Begin adds a cluster to those that are running.
func (b *Board) Begin(cluster string) *Lane {
	b.mu.Lock()
	defer b.mu.Unlock()
	lane := &Lane{board: b, cluster: cluster, since: time.Now(), doing: "starting", warned: map[string]bool{}}
	b.running = append(b.running, lane)
	return lane
}

// End takes a cluster off the board.
func (b *Board) End(lane *Lane, result Result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = slices.DeleteFunc(b.running, func(l *Lane) bool { return l == lane })
	b.ended++
	b.verdicts[result.Verdict]++
	if result.Verdict == Failed && b.verdicts[Failed] <= shownErrors {
		text := strings.TrimSpace(result.Err.Error())
		if b.verdicts[Failed] > fullErrors {
			text = firstLine(text)
		}
		b.write(lane.labelled(red.paint(present.Clean("failed: "+text), b.options.Color)))
	}
	const parts = 10
	if b.counts() && b.ended < b.total && b.ended*parts/b.total > (b.ended-1)*parts/b.total {
		b.count("")
	}
}

// Close takes the redrawn lines off the terminal, and says how widely each warning applied.
func (b *Board) Close() {
	close(b.stop)
	b.ticker.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	text := b.footer.erase()
	for _, warning := range b.warnings {
		if n := b.warned[warning]; n > 1 {
			text += yellow.paint(present.Clean(fmt.Sprintf("WARNING on %d clusters: %s", n, warning)), b.options.Color) + "\n"
		}
	}
	_, _ = io.WriteString(b.options.Out, text)
}

// counts reports whether progress is given as lines that count clusters.
func (b *Board) counts() bool { return b.options.Width == nil && b.total > fewClusters }

func (b *Board) count(more string) {
	b.counted = time.Now()
	b.write(b.tally() + more + "\n")
}

func (b *Board) tally() string {
	parts := append(countVerdicts(b.verdicts), fmt.Sprintf("%d running", len(b.running)))
	return fmt.Sprintf("%d/%d clusters: %s", b.ended, b.total, strings.Join(parts, ", "))
}

func (b *Board) frame() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.counts() && len(b.running) > 0 && time.Since(b.counted) >= quietTime {
		slowest := b.running[0]
		b.count(fmt.Sprintf("; longest %s, for %s: %s", slowest.cluster, duration.HumanDuration(time.Since(slowest.since)), slowest.doing))
	}
	b.write("")
}

// write writes whole lines, and on a terminal the footer below them.
func (b *Board) write(text string) {
	if b.options.Width != nil {
		b.footer.step = b.tally()
		b.footer.details = each(b.running[:min(len(b.running), maxDetails)], func(l *Lane) string {
			return fmt.Sprintf("%-*s  %s", b.nameWidth, l.cluster, l.doing)
		})
		text = b.footer.erase() + text + b.footer.draw(b.options.Width())
	}
	if text != "" {
		// Progress that can't be shown is no reason to stop.
		_, _ = io.WriteString(b.options.Out, text)
	}
}
