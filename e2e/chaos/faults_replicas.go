package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// storm is three faults in one rollout. The replica and the NATS server stay
// away until it has ended.
type storm struct {
	// cluster is the one whose replica is struck, by signal.
	cluster string
	signal  syscall.Signal
	// flowing lets the hooks end before the faults, which then fall between steps.
	flowing bool
	// outage is how long PostgreSQL stays down, and gap the most between two faults.
	outage, gap time.Duration

	replica *fleet.Server
	broker  *fleet.Broker
}

func newStorm(p *play, round int) *storm {
	s := &storm{cluster: "edge-3", signal: syscall.SIGKILL, gap: time.Millisecond}
	p.result.Fault = "kill-replica"
	if round == 1 {
		return s
	}
	s.cluster, s.flowing, s.outage, s.gap = outposts()[p.random.IntN(3)].name, p.coin(), p.upTo(5*time.Second), time.Second
	if s.flowing {
		s.gap = 100 * time.Millisecond
	}
	switch round % 4 {
	case 2:
		s.signal, p.result.Fault = syscall.SIGTERM, "stop-replica"
	case 3:
		s.signal, p.result.Fault = syscall.SIGSTOP, "freeze-replica"
	}
	return s
}

// aim chooses a replica that holds a cluster of the first wave, and sends the CLI
// there too, which makes it the rollout's driver.
func (s *storm) aim(ctx context.Context, r *replicated) error {
	index, err := r.holder(ctx, s.cluster)
	if err != nil {
		return err
	}
	carrier := slices.IndexFunc(r.Brokers, func(b *fleet.Broker) bool { return b.Carries(ctx, "edge-1") })
	if carrier < 0 {
		return errors.New("no NATS server carries the agent of edge-1")
	}
	s.replica, s.broker = r.Servers[index], r.Brokers[carrier]
	r.Balancer.Next(index)
	return nil
}

func (s *storm) strike(ctx context.Context, r *replicated, p *play) error {
	if err := until(ctx, p.allHeld); err != nil {
		return err
	}
	if p.noteStops(); s.flowing {
		p.open(deliver)
	}
	faults := []func() error{
		func() error {
			// A real balancer's health checks would take a frozen replica out.
			r.Balancer.Withdraw(s.replica.Addr)
			return s.replica.Signal(s.signal)
		},
		func() error { return s.broker.Signal(syscall.SIGKILL) },
		func() error {
			r.Postgres.Kill()
			return nil
		},
	}
	for _, i := range p.random.Perm(len(faults)) {
		if err := errors.Join(sleep(ctx, p.upTo(s.gap)), faults[i]()); err != nil {
			return err
		}
	}
	// The checks must not wait on a connection to a frozen replica.
	_, err := r.connect()
	return errors.Join(err, sleep(ctx, s.outage), r.Postgres.Start(ctx))
}

// repair brings both back. A frozen replica wakes to find that it has been replaced.
func (s *storm) repair(ctx context.Context, r *replicated) (err error) {
	s.broker.Kill()
	if err := s.broker.Launch(); err != nil {
		return err
	}
	switch s.signal {
	case syscall.SIGSTOP:
		err = s.replica.Resume()
	default:
		if ended := s.replica.Wait(ctx); ended != nil && s.signal == syscall.SIGTERM {
			return fmt.Errorf("after SIGTERM the replica ended with %w", ended)
		}
		err = s.replica.Start(ctx)
	}
	r.Balancer.Withdraw()
	return errors.Join(err, s.broker.AwaitRoutes(ctx, len(r.Brokers)-1), r.AwaitLinked(ctx))
}
