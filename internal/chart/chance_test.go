package chart

import (
	"sync/atomic"
	"testing"

	"github.com/Masterminds/sprig/v3"
)

func TestEveryFunctionHasBeenJudged(t *testing.T) {
	const judged = 211
	if got := len(sprig.GenericFuncMap()); got != judged {
		t.Errorf("sprig has %d functions, not %d: add to chancy each new one that uses chance or the clock", got, judged)
	}
	if got := len(watchChance(new(atomic.Bool))); got != len(chancy()) {
		t.Errorf("%d functions of %d are watched", got, len(chancy()))
	}
}
