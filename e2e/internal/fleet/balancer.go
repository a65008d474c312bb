package fleet

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flotilla-sh/flotilla/e2e/internal/wire"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Balancer is a TCP load balancer. It gives each connection to the next backend that accepts one.
type Balancer struct {
	Addr string

	backends  []string
	next      atomic.Int64
	withdrawn atomic.Pointer[[]string]
	stop      context.CancelFunc
	running   sync.WaitGroup
}

// StartBalancer returns a balancer that the caller must close.
func StartBalancer(ctx context.Context, backends []string) (*Balancer, error) {
	b := &Balancer{Addr: testbed.FreeAddr(), backends: backends}
	b.Withdraw()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", b.Addr)
	if err != nil {
		return nil, err
	}
	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	b.running.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			b.running.Go(func() { b.forward(ctx, near) })
		}
	})
	return b, nil
}

// Next chooses the backend that is tried first for the next connection.
func (b *Balancer) Next(backend int) { b.next.Store(int64(backend)) }

// Withdraw sends no new connection to some backends, in place of any withdrawn before.
func (b *Balancer) Withdraw(addrs ...string) { b.withdrawn.Store(&addrs) }

func (b *Balancer) forward(ctx context.Context, near net.Conn) {
	defer near.Close()
	first := int(b.next.Add(1) - 1)
	for i := range b.backends {
		backend := b.backends[(first+i)%len(b.backends)]
		if slices.Contains(*b.withdrawn.Load(), backend) {
			continue
		}
		if far, err := new(net.Dialer).DialContext(ctx, "tcp", backend); err == nil {
			wire.Join(ctx, near, far)
			return
		}
	}
}

// Close cuts every connection, and takes no more. It may be repeated.
func (b *Balancer) Close() {
	b.stop()
	b.running.Wait()
}
