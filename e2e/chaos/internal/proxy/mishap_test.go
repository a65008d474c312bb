package proxy

import (
	"io"
	"slices"
	"testing"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

// A relay that quietly did no harm would let every round pass.
func TestMishapsHappen(t *testing.T) {
	for fate, want := range map[Fate][]uint64{
		Lost:     {1, 3, 4},
		Repeated: {1, 2, 2, 3, 2, 4},
		Late:     {1, 3, 2, 4},
	} {
		relay, strikes := &Relay{}, 0
		relay.Plan(&Mishap{Fate: fate, Direction: ToAgent, Skip: 1, Strikes: func() { strikes++ }})
		var sent uint64
		var got []uint64
		_ = pump(relay, ToAgent,
			func() (uint64, error) {
				if sent++; sent > 4 {
					return 0, io.EOF
				}
				return sent, nil
			},
			func(uint64) *agentv1.Frame { return &agentv1.Frame{Chunks: []*agentv1.Chunk{{}}} },
			func(n uint64) error {
				got = append(got, n)
				return nil
			})
		if !slices.Equal(got, want) || strikes != 1 {
			t.Errorf("fate %d: delivered %v after %d strikes, want %v after one", fate, got, strikes, want)
		}
	}
}
