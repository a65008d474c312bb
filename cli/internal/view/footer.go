package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
)

const (
	frameTime = 100 * time.Millisecond
	spinner   = `|/-\`
	// maxDetails keeps the footer shorter than any terminal, as lines that have
	// scrolled away can't be erased.
	maxDetails = 8
)

// footer is the part of a terminal's progress that is redrawn.
type footer struct {
	step        string
	since       time.Time
	done, total int32
	ready       string
	details     []string
	// held, if set, says why no step is running.
	held string
	// height is the number of lines now on the screen.
	height int
}

func (f *footer) begin(step string, total int32) {
	*f = footer{step: step, since: time.Now(), total: total, height: f.height}
}

// erase returns what takes the footer off the screen.
func (f *footer) erase() string {
	if f.height == 0 {
		return ""
	}
	height := f.height
	f.height = 0
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", height)
}

// doing says in one line what the footer shows.
func (f *footer) doing() string {
	text := oneLine(cmp.Or(f.held, f.step))
	if f.held == "" && f.ready != "" {
		text += " (" + f.ready + ")"
	}
	if f.held == "" && len(f.details) > 0 {
		text += ": " + f.details[0]
	}
	return text
}

// draw returns the footer's lines, cut so that none wraps.
func (f *footer) draw(width int) string {
	elapsed := time.Since(f.since)
	head := fmt.Sprintf("%c %s", spinner[int(elapsed/frameTime)%len(spinner)], oneLine(cmp.Or(f.held, f.step)))
	var details []string
	if f.held == "" {
		details = f.details[:min(len(f.details), maxDetails)]
		if f.ready != "" {
			head += "  " + f.ready
		} else if f.total > 0 {
			head += fmt.Sprintf("  %d/%d", min(f.done, f.total), f.total)
		}
	}
	var text strings.Builder
	text.WriteString(runewidth.Truncate(head+"  "+elapsed.Truncate(time.Second).String(), width-1, "...") + "\n")
	for _, detail := range details {
		text.WriteString(runewidth.Truncate("    "+detail, width-1, "...") + "\n")
	}
	f.height = 1 + len(details)
	return text.String()
}

// animate keeps the spinner and the clock going until the report is closed.
func (p *Progress) animate() {
	everyFrame(p.stop, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.flush()
	})
}

func everyFrame(stop <-chan struct{}, draw func()) {
	ticker := time.NewTicker(frameTime)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			draw()
		}
	}
}
