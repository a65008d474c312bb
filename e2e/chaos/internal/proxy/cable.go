// Package proxy stands between the parts of a fleet, on loopback, so that a
// test can see what they send each other and can break the way between them.
package proxy

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Cable forwards TCP connections without looking inside them.
type Cable struct {
	// Addr is where it listens.
	Addr string

	target   string
	listener net.Listener
	running  sync.WaitGroup

	mu        sync.Mutex
	strands   map[*strand]struct{}
	unplugged bool
}

// strand is one connection: near is the end that dialled.
type strand struct {
	near, far net.Conn
	silent    atomic.Bool
}

// End names an end of a connection.
type End int

// The ends that Silence can close.
const (
	NeitherEnd End = iota
	DiallingEnd
	ListeningEnd
)

// NewCable starts forwarding to an address. The caller must Close it.
func NewCable(ctx context.Context, target string) (*Cable, error) {
	c := &Cable{Addr: testbed.FreeAddr(), target: target, strands: map[*strand]struct{}{}}
	var err error
	if c.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", c.Addr); err != nil {
		return nil, err
	}
	c.running.Go(func() { serve(c.listener, &c.running, func(near net.Conn) { c.forward(ctx, near) }) })
	return c, nil
}

func serve(listener net.Listener, running *sync.WaitGroup, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		running.Go(func() { handle(conn) })
	}
}

func (c *Cable) forward(ctx context.Context, near net.Conn) {
	far, err := new(net.Dialer).DialContext(ctx, "tcp", c.target)
	if err != nil {
		_ = near.Close()
		return
	}
	s := &strand{near: near, far: far}
	c.mu.Lock()
	if c.strands[s] = struct{}{}; c.unplugged {
		s.close()
	}
	c.mu.Unlock()

	var both sync.WaitGroup
	both.Go(func() { s.copy(near, far) })
	s.copy(far, near)
	both.Wait()

	s.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.strands, s)
}

func (s *strand) copy(to, from net.Conn) {
	_, _ = io.Copy(unlessSilent{s, to}, from)
	if !s.silent.Load() {
		s.close()
	}
}

func (s *strand) close() {
	_ = s.near.Close()
	_ = s.far.Close()
}

type unlessSilent struct {
	strand *strand
	to     net.Conn
}

func (w unlessSilent) Write(data []byte) (int, error) {
	if w.strand.silent.Load() {
		return len(data), nil
	}
	return w.to.Write(data)
}

// Silence leaves the present connections half open: nothing crosses them any
// more, not even the news that one end has closed. New connections work.
func (c *Cable) Silence(closed End) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.strands {
		s.silent.Store(true)
		switch closed {
		case DiallingEnd:
			_ = s.near.Close()
		case ListeningEnd:
			_ = s.far.Close()
		}
	}
}

// Unplug closes every connection, and each new one until Plug.
func (c *Cable) Unplug() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unplugged = true
	for s := range c.strands {
		s.close()
	}
}

// Plug undoes Unplug.
func (c *Cable) Plug() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unplugged = false
}

// Close returns once nothing is being forwarded.
func (c *Cable) Close() {
	_ = c.listener.Close()
	c.Unplug()
	c.running.Wait()
}
