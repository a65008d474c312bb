package web

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// cell is a release in a cluster. It is worded here, as templates are slow by the thousand.
type cell struct {
	Link, Version, Hint string
	// Tone is the class that colours it, and Note says the same in words.
	Tone, Note string
}

func newCell(r *flotillav1.Revision, spread *present.Spread, live health) *cell {
	c := &cell{Link: releaseLink(r.GetRelease()), Version: r.GetChart().GetVersion()}
	c.Hint = fmt.Sprintf("%s, revision %d, %s", present.ChartVersion(r.GetChart()), r.GetNumber(), present.State(r.GetStatus()))
	if live.Word == "" || live.Word == "unchecked" {
		c.Hint += "; health unchecked"
	} else {
		c.Hint += "; " + live.Word + " " + present.Ago(live.Read, time.Now())
	}
	has := concernsOf(r, spread)
	skew, newest := spread.Skew(r)
	if has&behind != 0 {
		c.Hint += "; " + skew + " " + newest
	}
	var notes []string
	for _, one := range []struct {
		holds bool
		word  string
	}{
		{has&failed != 0, "failed"}, {has&changing != 0, "changing"}, {live.ailing(), live.Word},
		{has&drifted != 0, "drifted"}, {has&suspended != 0, "suspended"}, {has&behind != 0, skew},
	} {
		if one.holds {
			c.Tone, notes = cmp.Or(c.Tone, tone(one.word)), append(notes, one.word)
		}
	}
	c.Tone, c.Note = cmp.Or(c.Tone, tone(live.Word)), strings.Join(notes, ", ")
	return c
}
