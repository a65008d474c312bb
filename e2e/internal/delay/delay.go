// Package delay is a TCP proxy on loopback that stands for a long link. It adds
// latency and nothing else: it holds any amount in flight, loses nothing and has
// no slow start.
package delay

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// inFlight is how many reads one direction holds, of up to readSize each. That
// is more than loopback carries in any round trip worth simulating.
const inFlight, readSize = 1 << 14, 256 << 10

// Proxy forwards connections until it is closed.
type Proxy struct {
	target  string
	oneWay  time.Duration
	carried atomic.Int64
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start forwards from one address to another, with the given round-trip time.
// A new connection costs one round trip, as TCP's handshake would.
func Start(ctx context.Context, listen, target string, roundTrip time.Duration) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return nil, err
	}
	p := &Proxy{target: target, oneWay: roundTrip / 2}
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	p.running.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			p.running.Go(func() { p.forward(ctx, near) })
		}
	})
	return p, nil
}

// Carried returns the bytes forwarded so far, in both directions.
func (p *Proxy) Carried() int64 { return p.carried.Load() }

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.stop()
	p.running.Wait()
}

func (p *Proxy) forward(ctx context.Context, near net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = near.Close() })
	if !until(ctx, time.Now().Add(2*p.oneWay)) {
		return
	}
	far, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = far.Close() })
	p.running.Go(func() {
		defer hangUp()
		p.carry(ctx, near, far)
	})
	p.carry(ctx, far, near)
}

type packet struct {
	data []byte
	due  time.Time
}

// carry reads on while earlier bytes wait, so that the delay limits no bandwidth.
func (p *Proxy) carry(ctx context.Context, from, to net.Conn) {
	line := make(chan packet, inFlight)
	p.running.Go(func() {
		defer close(line)
		buffer := make([]byte, readSize)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			p.carried.Add(int64(n))
			select {
			case line <- packet{bytes.Clone(buffer[:n]), time.Now().Add(p.oneWay)}:
			case <-ctx.Done():
				return
			}
		}
	})
	for next := range line {
		if !until(ctx, next.due) {
			return
		}
		if _, err := to.Write(next.data); err != nil {
			return
		}
	}
}

func until(ctx context.Context, due time.Time) bool {
	select {
	case <-time.After(time.Until(due)):
		return true
	case <-ctx.Done():
		return false
	}
}
