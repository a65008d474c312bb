package retry_test

import (
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/agent/internal/retry"
)

func TestPausesGrowToTheLimitAndVary(t *testing.T) {
	backoff := retry.Backoff{Min: time.Second, Max: 5 * time.Second}
	seen := map[time.Duration]bool{}
	for range 20 {
		for _, seconds := range []int{1, 2, 4, 5, 5} {
			pause, most := backoff.Next(), time.Duration(seconds)*time.Second
			if seen[pause] = true; pause < most/2 || pause > most {
				t.Fatalf("a pause of %s, want up to %s", pause, most)
			}
		}
		backoff.Reset()
	}
	if len(seen) < 50 {
		t.Errorf("only %d different pauses in 100", len(seen))
	}
}
