package rollout

import (
	"slices"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// retreat is advance for an undo. It goes through the clusters from last to
// first, and takes a release back only after those that depend on it.
func (b *board) retreat() flotillav1.RolloutState {
	sites := slices.Concat(b.sites...)
	// An undo is urgent, so it takes no notice of waves, nor waits for clusters that are away.
	moving := func(s site) bool {
		return s.has(func(t *target) bool { return t.State == reverting && !t.progress.GetStalled() })
	}
	free := max(int(b.script.GetStrategy().GetParallel()), defaultParallel) - count(sites, moving)
	for _, s := range slices.Backward(sites) {
		for _, t := range slices.Backward(s) {
			if t.active() || t.State >= untouched || !s.clear(t) {
				continue
			}
			if !moving(s) {
				if free <= 0 {
					continue
				}
				free--
			}
			t.Problem = nil
			b.begin(t, reverting)
		}
	}
	switch all := site(b.targets); {
	case !all.all(in(untouched, undone, notUndone)):
		return undoing
	case all.has(in(notUndone)):
		return partlyUndone
	}
	return allUndone
}

// clear reports whether t can be taken back now. If there is no need, or no
// way, it ends t's undo instead.
func (s site) clear(t *target) bool {
	switch {
	case !t.progress.GetChanged() && t.GetReverted():
		t.rest(undone)
		return false
	case !t.progress.GetChanged():
		t.rest(untouched)
		return false
	case !t.revertible():
		t.giveUp(problem.New(problem.NotFound, "the release had no deployed revision to go back to"))
		return false
	}
	for _, other := range s {
		if !slices.Contains(other.release.GetDependsOn(), t.line.GetRelease()) || other.State == untouched || other.State == undone {
			continue
		}
		if t.WaitingFor = "release " + other.name() + ", which depends on it"; other.State == notUndone {
			t.giveUp(problem.New(problem.Conflict, "release %s depends on it, and could not be undone", other.name()))
		}
		return false
	}
	return true
}

func (t *target) giveUp(cause error) {
	t.rest(notUndone)
	t.Problem = problem.ToProto(cause)
}
