package rollout

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// schedule begins whatever may begin, given the deferred clusters that are back.
func (b *board) schedule(back map[string]bool) {
	switch b.GetState() {
	case running, awaitingApproval:
		b.State = b.advance(back)
	case undoing:
		b.State = b.retreat()
	}
	b.tally()
}

func (b *board) advance(back map[string]bool) flotillav1.RolloutState {
	for _, t := range b.targets {
		if t.State == deferred && b.now.After(t.progress.GetDeferredUntil().AsTime()) {
			b.fail(t, problem.New(problem.Expired, "cluster %s was still offline at %s", t.line.GetCluster(), t.progress.GetDeferredUntil().AsTime().Format(time.RFC3339)))
		}
	}
	if count(slices.Concat(b.sites...), site.chargeable) > int(b.GetFailureBudget()) {
		return halted
	}
	for w, wave := range b.GetWaves() {
		if wave.State == wavePending && wave.GetNeedsApproval() && wave.GetApprovedBy() == "" {
			return awaitingApproval
		}
		b.launch(w, back)
		if !b.pass(w) {
			return running
		}
		// Whatever the budget, a wave that worked nowhere is no ground for the next.
		sites := b.sites[w]
		if next := w + 1; next < len(b.GetWaves()) && b.GetWaves()[next].State == wavePending && count(sites, site.ready) == 0 && count(sites, site.chargeable) > 0 {
			return halted
		}
	}
	switch all := site(b.targets); {
	case all.has((*target).active) || all.has(in(deferred)):
		return running
	case all.all(in(ready)):
		return succeeded
	}
	return ended
}

func (s site) ready() bool { return s.all(in(ready)) }

func (s site) busy() bool { return s.has((*target).active) }

// chargeable reports whether the cluster counts against the failure budget.
func (s site) chargeable() bool {
	return s.has(func(t *target) bool { return t.faulty() && !t.progress.GetExcused() })
}

// launch begins the wave's targets whose dependencies are ready, as far as its parallelism allows.
func (b *board) launch(w int, back map[string]bool) {
	free := b.parallel(w) - count(b.sites[w], site.busy)
	for _, s := range b.sites[w] {
		for _, t := range s {
			if t.State != pending && (t.State != deferred || !back[t.line.GetCluster()]) {
				continue
			}
			if blocker := s.blocker(t); blocker != nil {
				t.WaitingFor = "release " + blocker.name() + ", which it depends on"
				continue
			}
			if t.WaitingFor = ""; !s.busy() {
				if free <= 0 {
					continue
				}
				free--
			}
			b.begin(t, applying)
		}
	}
}

// blocker returns a dependency of t that is not ready. One that the plan leaves unchanged is.
func (s site) blocker(t *target) *target {
	for _, other := range s {
		if other.State != ready && slices.Contains(t.release.GetDependsOn(), other.line.GetRelease()) {
			return other
		}
	}
	return nil
}

// pass moves a wave through its stages, and reports whether it is done.
func (b *board) pass(w int) bool {
	wave, sites := b.GetWaves()[w], b.sites[w]
	all := slices.Concat(sites...)
	if wave.State == wavePending {
		wave.State = waveRunning
	}
	// Deferred clusters hold up nobody, unless the wave has shown nothing without them.
	if wave.State == waveRunning && !all.busy() && (count(sites, site.ready) > 0 || !all.has(in(deferred))) {
		wave.State = waveDone
		if soak := wave.GetSoak().AsDuration(); soak > 0 && all.has(in(ready)) {
			wave.State, wave.SoakEnds = waveSoaking, timestamppb.New(b.now.Add(soak))
		}
	}
	if wave.State == waveSoaking && !b.now.Before(wave.GetSoakEnds().AsTime()) {
		wave.State = waveVerifying
		for _, t := range all {
			if t.State == ready {
				b.begin(t, verifying)
			}
		}
	}
	if wave.State == waveVerifying && !all.busy() {
		wave.State = waveDone
	}
	return wave.State == waveDone
}

// tally brings up to date what the record says for its readers.
func (b *board) tally() {
	soaking := false
	for w, wave := range b.GetWaves() {
		soaking = soaking || wave.State == waveSoaking
		wave.Clusters, wave.Ready, wave.Failed, wave.Deferred, wave.Untouched, wave.Undone = int32(len(b.sites[w])), 0, 0, 0, 0, 0
		for _, s := range b.sites[w] {
			switch {
			case s.has((*target).faulty):
				wave.Failed++
			case s.all(in(ready, verifying)):
				wave.Ready++
			case s.has(in(deferred)):
				wave.Deferred++
			case s.all(func(t *target) bool { return t.State == untouched || t.State == pending && t.GetRevision() == 0 }):
				wave.Untouched++
			case s.all(in(undone, untouched)):
				wave.Undone++
			}
		}
	}
	moving := site(b.targets).has(func(t *target) bool { return t.active() && !t.progress.GetStalled() })
	b.AtRest = !moving && (!soaking || b.GetState() != running)
}
