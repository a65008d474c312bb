package web

import (
	"html/template"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/internal/version"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// functions are those of the templates. None returns markup: all text is escaped.
func functions() template.FuncMap {
	return template.FuncMap{
		"version":      version.String,
		"state":        present.State,
		"tone":         tone,
		"quantity":     present.Quantity[int],
		"span":         present.TimeSpan,
		"chart":        present.ChartVersion,
		"gist":         present.Gist,
		"rolloutState": present.RolloutState,
		"waveCounts":   present.WaveCounts,
		"targetState":  present.TargetState,
		"objectLine":   present.ObjectLine,
		"fieldLines":   func(f *flotillav1.FieldDiff) []present.Line { return present.FieldLines(f, time.Now()) },
		"mark":         func(mark byte) string { return string(mark) },
		"releaseLink":  releaseLink,
		"join":         strings.Join,
		"list":         func(items ...string) []string { return items },
		"ago":          func(t *timestamppb.Timestamp) string { return present.Ago(t.AsTime(), time.Now()) },
		"since":        func(t time.Time) string { return present.Ago(t, time.Now()) },
		"age": func(t *timestamppb.Timestamp) string {
			return duration.ShortHumanDuration(time.Since(t.AsTime()).Abs())
		},
		"utc":      func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.DateTime) },
		"took":     took,
		"sentence": sentence,
		"quoted":   quoted,
		"columns":  columns,
		"whole":    whole,
		"bar":      bar,
	}
}

// tone returns the class that gives a state its colour and its symbol.
func tone(state string) string {
	switch state {
	case "deployed", "online", "succeeded", "ready", "done", "created":
		return "good"
	case "failed", "unhealthy", "offline", "halted", "denied", "missing", "not undone", "partly undone":
		return "bad"
	case "drifted", "not ready", "unknown", "unplanned", "deferred", "awaiting approval", "waiting for offline clusters":
		return "warn"
	case "changing", "running", "progressing", "terminating", "queued", "soaking", "verifying", "applying", "testing", "reverting", "undoing",
		"uninstalling", "pending install", "pending upgrade", "pending rollback", "change":
		return "busy"
	case "paused", "suspended":
		return "held"
	case "behind", "unlike":
		return "behind"
	}
	return "idle"
}

func took(from, to *timestamppb.Timestamp) string {
	if from == nil || to == nil {
		return ""
	}
	return to.AsTime().Sub(from.AsTime()).Round(10 * time.Millisecond).String()
}

// sentence gives an error's text a capital, unless it starts with a name.
func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); first == "" || strings.ContainsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// quoted cuts a message into pairs of text and the command in backquotes that follows it.
func quoted(message string) (pairs [][2]string) {
	for strings.Count(message, "`") >= 2 {
		parts := strings.SplitN(message, "`", 3)
		pairs, message = append(pairs, [2]string{parts[0], parts[1]}), parts[2]
	}
	return append(pairs, [2]string{message})
}

// columns pairs kubectl's headings with an object's cells, but for the name and empty ones.
func columns(o *flotillav1.ObjectStatus) (pairs [][2]string) {
	for i, cell := range o.GetCells() {
		if i < len(o.GetColumns()) && !strings.EqualFold(o.GetColumns()[i], "name") && cell != "" && cell != "<none>" {
			pairs = append(pairs, [2]string{strings.ToLower(o.GetColumns()[i]), cell})
		}
	}
	return pairs
}

// segment is a part of a progress bar, in percent.
type segment struct {
	Tone     string
	X, Width float32
}

// whole sums up a rollout's waves.
func whole(r *flotillav1.Rollout) *flotillav1.RolloutWave {
	sum := &flotillav1.RolloutWave{}
	for _, w := range r.GetWaves() {
		sum.Clusters, sum.Ready, sum.Failed = sum.GetClusters()+w.GetClusters(), sum.GetReady()+w.GetReady(), sum.GetFailed()+w.GetFailed()
		sum.Deferred, sum.Untouched, sum.Undone = sum.GetDeferred()+w.GetDeferred(), sum.GetUntouched()+w.GetUntouched(), sum.GetUndone()+w.GetUndone()
	}
	return sum
}

// bar shows how far a wave's clusters have come. What is untouched stays empty.
func bar(w *flotillav1.RolloutWave) (segments []segment) {
	busy := w.GetClusters() - w.GetReady() - w.GetUndone() - w.GetFailed() - w.GetDeferred() - w.GetUntouched()
	counts := []int32{w.GetReady(), w.GetUndone(), w.GetFailed(), w.GetDeferred(), busy}
	var x float32
	for i, tone := range []string{"good", "idle", "bad", "warn", "busy"} {
		if counts[i] > 0 {
			width := 100 * float32(counts[i]) / float32(w.GetClusters())
			segments, x = append(segments, segment{tone, x, width}), x+width
		}
	}
	return segments
}
