package chaos

import (
	"context"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/chaos/internal/proxy"
)

// meddle plans a mishap for one of the round's frames. Each operation takes at
// least an inspection and a command from the server, and sends many events back.
func meddle(fate proxy.Fate) func(*play) {
	return func(p *play) {
		mishap := &proxy.Mishap{Fate: fate, Direction: proxy.ToAgent, Skip: p.random.IntN(6)}
		if p.coin() {
			mishap.Direction, mishap.Skip = proxy.ToServer, p.random.IntN(30)
		}
		p.struck = make(chan time.Time, 1)
		mishap.Strikes = func() { p.struck <- time.Now() }
		p.relay.Plan(mishap)
	}
}

func awaitMishap(ctx context.Context, p *play) error {
	defer p.relay.Plan(nil)
	return until(ctx, func(context.Context) error {
		p.noteInterrupted()
		select {
		case p.mended = <-p.struck:
			return nil
		default:
		}
		if p.mend(); p.result.Interrupted > 0 {
			return errStuck
		}
		return nil
	})
}
