package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// RolloutProgress reports a rollout. A pipe gets a line for each step of a wave
// or a target. A terminal gets those of waves and failures, and below them what
// is under way, redrawn.
type RolloutProgress struct {
	*Progress
	// said has the last line about each wave and each target.
	said map[string]string
}

// NewRolloutProgress starts a report, which Close ends.
func NewRolloutProgress(options ProgressOptions) *RolloutProgress {
	p := &RolloutProgress{Progress: NewProgress(options)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.footer.begin("checking", 0)
	return p
}

// Show reports what has changed since the last call.
func (p *RolloutProgress) Show(r *flotillav1.Rollout) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// What had ended before the first look is in the result, and is no news.
	first := p.said == nil
	if first {
		p.said = map[string]string{}
	}
	news := func(subject string, line styledLine, tell bool) {
		if p.said[subject] != line.text && tell {
			p.say(line.style, line.text)
		}
		p.said[subject] = line.text
	}
	if !r.GetAtRest() {
		p.sayOnce(bold, "Following rollout "+r.GetId())
	}
	byWave := map[int32][]*flotillav1.RolloutTarget{}
	for _, t := range r.GetTargets() {
		byWave[t.GetWave()] = append(byWave[t.GetWave()], t)
	}
	p.footer.held, p.footer.step, p.footer.details = "", stateName(r.GetState()), nil
	undoing := r.GetState() >= flotillav1.RolloutState_ROLLOUT_STATE_UNDOING
	for i, line := range waveLines(r, time.Now()) {
		wave := r.GetWaves()[i]
		begun, done := wave.GetState() != flotillav1.WaveState_WAVE_STATE_PENDING, wave.GetState() == flotillav1.WaveState_WAVE_STATE_DONE
		current := begun && !done && !undoing && !r.GetAtRest()
		if begun {
			news(fmt.Sprint("wave ", i), styledLine{plain, oneLine("==> " + wave.GetName() + ": " + present.Quantity(wave.GetClusters(), "cluster"))}, !undoing && (!first || current))
		}
		for _, t := range byWave[int32(i)] {
			name, line := targetName(r, t), targetNews(r, t)
			if present.UnderWay(t) {
				p.footer.details = append(p.footer.details, strings.TrimSpace(line.text))
			}
			idle := t.GetState() == flotillav1.TargetState_TARGET_STATE_PENDING || t.GetState() == flotillav1.TargetState_TARGET_STATE_UNTOUCHED
			news(name, line, !idle && (!first || present.UnderWay(t)) && (!p.live() || line.style == red))
		}
		if current {
			p.footer.step = line.text
		}
		if current && wave.GetState() == flotillav1.WaveState_WAVE_STATE_SOAKING {
			soak := fmt.Sprintf("soaking for %s, until %s", present.TimeSpan(wave.GetSoak()), wave.GetSoakEnds().AsTime().Local().Format(time.TimeOnly))
			news(fmt.Sprint("soak ", i), styledLine{plain, "  " + soak}, true)
			p.footer.step = wave.GetName() + "  " + soak
		}
	}
	p.flush()
}

func targetNews(r *flotillav1.Rollout, t *flotillav1.RolloutTarget) styledLine {
	line := styledLine{plain, "  " + targetName(r, t) + ": " + present.TargetState(t)}
	if t.GetProblem() != nil {
		cause, _, _ := strings.Cut(t.GetProblem().GetMessage(), "\n")
		if present.UnderWay(t) {
			line.text += ", after: " + cause
		} else {
			line = styledLine{red, line.text + ": " + cause}
		}
	}
	line.text = oneLine(line.text)
	return line
}
