package chaos

import (
	"context"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/chaos/internal/proxy"
)

// fault is one way to break things.
type fault struct {
	name string
	// rounds is how often it is tried on each carrier, and inShortForm how many
	// of those the short form keeps. withDefaults more use production's timings.
	rounds, inShortForm, withDefaults int
	reach                             reach
	relayed                           bool
	// alone is set if it strikes the whole site, so that other rigs must wait.
	alone bool
	// prepare, if set, runs before the operations begin.
	prepare func(*play)
	// strike is called while they are held. It breaks and mends, and may leave
	// them held.
	strike func(context.Context, *play) error
}

func faults() []*fault {
	return []*fault{
		{name: "kill-cli", rounds: everyStep, inShortForm: 1, strike: killCLI},
		{name: "kill-server", rounds: everyStep, inShortForm: 2, withDefaults: 3, strike: killServer},
		{name: "kill-agent", rounds: everyStep, inShortForm: 2, withDefaults: 3, strike: killAgent},
		{name: "kill-server-between-steps", rounds: 8, strike: betweenSteps(killServer)},
		{name: "kill-agent-between-steps", rounds: 4, strike: betweenSteps(killAgent)},
		{name: "kill-all", rounds: 4, withDefaults: 1, strike: killAll},
		{name: "freeze-agent", rounds: 12, inShortForm: 1, withDefaults: 1, reach: agentsWrites, strike: freezeAgent},
		{name: "freeze-server", rounds: 5, withDefaults: 1, strike: freezeServer},

		{name: "cut-link", rounds: 6, inShortForm: 1, withDefaults: 1, strike: cutLink},
		{name: "half-open-link", rounds: 3, withDefaults: 1, strike: silenceLink},
		{name: "cut-cli", rounds: 3, strike: cutCLI},
		{name: "half-open-cli", rounds: 1, strike: silenceCLI},
		{name: "lose-frame", rounds: 4, inShortForm: 1, relayed: true, reach: noStop, prepare: meddle(proxy.Lost), strike: awaitMishap},
		{name: "repeat-frame", rounds: 4, inShortForm: 1, relayed: true, reach: noStop, prepare: meddle(proxy.Repeated), strike: awaitMishap},
		{name: "late-frame", rounds: 4, inShortForm: 1, relayed: true, reach: noStop, prepare: meddle(proxy.Late), strike: awaitMishap},

		{name: "lose-request-or-reply", rounds: 8, inShortForm: 1, reach: agentsRequests, strike: cutAPI},
		{name: "repeat-request", rounds: 6, reach: agentsWrites, strike: repeatRequest},
		{name: "late-request", rounds: 6, reach: agentsWrites, strike: lateRequest},
		{name: "half-open-api", rounds: 1, withDefaults: 1, reach: agentsRequests, strike: silenceAPI},
		{name: "throttle-api", rounds: 4, reach: agentsRequests, strike: throttleAPI},
		{name: "restart-api", rounds: 2, withDefaults: 1, reach: agentsRequests, alone: true, strike: restartAPI},
	}
}

// upTo returns a duration that the seed decides.
func (p *play) upTo(limit time.Duration) time.Duration {
	return time.Duration(p.random.Int64N(int64(limit)))
}

func (p *play) coin() bool { return p.random.IntN(2) == 0 }
