package chaos

import (
	"context"
	"errors"
	"syscall"
	"time"
)

// silence is longer than either end of a session waits for a heartbeat.
const silence = 18 * time.Second

func killCLI(_ context.Context, p *play) error {
	for _, t := range p.turns {
		for _, c := range t.commands {
			c.kill()
			<-c.ended
		}
	}
	p.mend()
	return nil
}

// killServer takes the embedded broker with it.
func killServer(ctx context.Context, p *play) error {
	p.fleet.Server.Kill()
	if p.coin() {
		p.open(deliver)
	}
	if err := sleep(ctx, p.upTo(time.Second)); err != nil {
		return err
	}
	p.mend()
	return p.fleet.Server.Start(ctx)
}

func killAgent(_ context.Context, p *play) error {
	p.agent.Kill()
	p.dropRequests()
	p.mend()
	// A restarted container takes its Lease back at once. A new Pod has to wait.
	if p.defaults || p.coin() {
		return p.launchAgent()
	}
	return p.agent.Launch()
}

func killAll(ctx context.Context, p *play) error {
	p.agent.Kill()
	p.dropRequests()
	return errors.Join(killCLI(ctx, p), killServer(ctx, p), p.agent.Launch())
}

// betweenSteps strikes a moment after the operations have gone on, to reach
// what no proxy can see, such as the server between two writes to its store.
func betweenSteps(strike func(context.Context, *play) error) func(context.Context, *play) error {
	return func(ctx context.Context, p *play) error {
		p.open(deliver)
		if err := sleep(ctx, p.upTo(150*time.Millisecond)); err != nil {
			return err
		}
		p.noteInterrupted()
		return strike(ctx, p)
	}
}

func freezeServer(ctx context.Context, p *play) error {
	length := silence
	if !p.defaults && p.coin() {
		length = shortLease + time.Second
	}
	if err := p.fleet.Server.Pause(); err != nil {
		return err
	}
	p.open(deliver)
	err := sleep(ctx, length)
	p.mend()
	return errors.Join(err, p.fleet.Server.Resume())
}

// freezeAgent is the case that the fence is for. A second replica takes over,
// ends the operations and does newer ones. Only then do the frozen agent's writes
// arrive, and it wakes up believing that it has work to do.
func freezeAgent(ctx context.Context, p *play) error {
	stale, turns := p.agent, p.turns
	if err := stale.Pause(); err != nil {
		return err
	}
	p.mend()
	if err := p.launchAgent(); err != nil {
		return err
	}
	if err := p.recover(ctx); err != nil {
		return err
	}
	if err := p.advance(ctx, p.releases[:]); err != nil {
		return err
	}

	wakesFirst := p.coin()
	if !wakesFirst {
		p.deliverLate(turns)
	}
	if err := stale.Resume(); err != nil {
		return err
	}
	p.mend()
	if wakesFirst {
		p.deliverLate(turns)
	}
	// A stale agent that does no harm shows no sign, so it is given time to.
	if err := sleep(ctx, 2*time.Second); err != nil {
		return err
	}
	if err := until(ctx, p.check); err != nil {
		return err
	}
	p.recovered()

	_ = stale.Signal(syscall.SIGTERM)
	ending, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := stale.Wait(ending); ending.Err() != nil {
		return errors.Join(errStuck, errors.New("the stale agent ignores SIGTERM"), err)
	}
	return until(ctx, func(ctx context.Context) error { return errors.Join(p.idle(ctx), p.check(ctx)) })
}
