package chaos

import (
	"cmp"
	"hash/crc32"
	"math/rand/v2"
	"slices"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// everyStep is a number of rounds in which each step of each verb has its turn.
const everyStep = 32

// round is one fault, with all that is needed to play it again on any rig.
type round struct {
	setup
	seed   uint64
	number int
	fault  *fault
	// nth counts the rounds of this fault on this carrier.
	nth     int
	crowded bool
}

// schedule returns the rounds of a run. The short form is a subset of the long.
func schedule(seed uint64, short bool) (rounds []round) {
	number := 0
	for _, f := range faults() {
		for _, carrier := range []fleet.Path{fleet.GRPC, fleet.NATS} {
			for nth := range f.rounds + f.withDefaults {
				number++
				if short && nth >= f.inShortForm {
					continue
				}
				rounds = append(rounds, round{
					setup: setup{carrier: carrier, relayed: f.relayed, defaults: nth >= f.rounds},
					seed:  seed, number: number, fault: f, nth: nth, crowded: nth%6 == 1,
				})
			}
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })
	return rounds
}

func (r round) random() *rand.Rand { return rand.New(rand.NewPCG(r.seed, uint64(r.number))) }

// stops chooses where each verb is held. A fault's rounds go through a verb's
// steps in a shuffled order. Where one carrier holds a request, the other holds
// its answer.
func (r round) stops(steps [verbCount][]step) (stops [verbCount]stop) {
	random := rand.New(rand.NewPCG(r.seed, uint64(crc32.ChecksumIEEE([]byte(r.fault.name)))))
	for v, all := range steps {
		var choices []stop
		for _, i := range random.Perm(len(all)) {
			choices = append(choices, stop{all[i], random.IntN(2) == 0})
		}
		if r.carrier == fleet.NATS {
			for i := range choices {
				choices[i].answered = !choices[i].answered
			}
			// Two short runs then differ in their steps too.
			slices.Reverse(choices)
		}
		if choices = r.fault.reach.narrow(choices); len(choices) > 0 {
			stops[v] = choices[r.nth%len(choices)]
		}
	}
	return stops
}

// reach says at which stops a fault is tried.
type reach int

const (
	anyStop reach = iota
	// noStop lets the operations run freely.
	noStop
	// agentsWrites holds a write on its way to the API server.
	agentsWrites
	// agentsRequests holds a request of the agent, or its answer.
	agentsRequests
)

func (r reach) narrow(stops []stop) (kept []stop) {
	for _, s := range stops {
		switch {
		case r == noStop, r != anyStop && s.place != toAPI, r == agentsWrites && !s.writes():
			continue
		case r == agentsWrites, s.place == inCluster:
			s.answered = false
		}
		kept = append(kept, s)
	}
	return kept
}

// stable sorts steps, and drops the looks at the journal that time causes. The
// first is kept: it is the server's, before it has planned anything.
func stable(steps []step) []step {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.name == readJournal && s.nth > 1 })
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.nth, b.nth)) })
	return steps
}

// batches groups rounds by setup, each batch for one rig.
func batches(rounds []round, size int) (all [][]round) {
	open := map[setup]int{}
	for _, r := range rounds {
		i, ok := open[r.setup]
		if !ok || len(all[i]) == size {
			i, all = len(all), append(all, nil)
			open[r.setup] = i
		}
		all[i] = append(all[i], r)
	}
	// The longest go first, so that all lanes end at about the same time.
	slices.SortStableFunc(all, func(a, b []round) int { return cmp.Compare(len(b), len(a)) })
	return all
}
