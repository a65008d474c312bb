package link

import (
	"context"
	"sync"
	"time"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Side says which end of a session a Conn is.
type Side int

// The server opens calls, and the agent answers them.
const (
	ServerSide Side = iota
	AgentSide
)

// Conn is one end of a session. Its owner must call Close.
type Conn struct {
	side              Side
	send              func(*agentv1.Frame) error
	sendMax, takeMax  int
	ctx               context.Context
	end               context.CancelCauseFunc
	wake, callArrived signal
	greeted           chan struct{}
	writerDone        chan struct{}

	mu        sync.Mutex
	heartbeat *time.Timer
	calls     map[uint64]*call
	lastCall  uint64
	in        inbound
	out       outbound
}

// NewConn starts a session on a carrier. send is never called concurrently. It
// may block, but must return once the carrier is shut, which follows Close.
func NewConn(side Side, send func(*agentv1.Frame) error) *Conn {
	c := &Conn{
		side: side, send: send,
		sendMax: MaxRequest, takeMax: MaxReply,
		wake: newSignal(), callArrived: newSignal(),
		greeted: make(chan struct{}), writerDone: make(chan struct{}),
		calls: map[uint64]*call{},
	}
	if side == AgentSide {
		c.sendMax, c.takeMax = c.takeMax, c.sendMax
	}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heartbeat = time.AfterFunc(heartbeatInterval, c.beat)
	go c.write()
	return c
}

// Context ends with the session.
func (c *Conn) Context() context.Context { return c.ctx }

// Err returns why the session ended, or nil while it lasts.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// LastHeard returns when the newest frame arrived.
func (c *Conn) LastHeard() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.in.lastHeard
}

// End ends the session, without waiting. The first reason stands, and the peer
// is told it if the carrier still works.
func (c *Conn) End(reason error) { c.end(reason) }

// Close is End, and then waits briefly for the reason to be sent.
func (c *Conn) Close(reason error) {
	c.end(reason)
	c.mu.Lock()
	c.heartbeat.Stop()
	c.mu.Unlock()
	select {
	case <-c.writerDone:
	case <-time.After(lingerTimeout):
	}
}

// Greet sends this side's hello.
func (c *Conn) Greet(hello *agentv1.Hello) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out.hello = hello
	c.wake.raise()
}

// Greeting waits for the peer's hello. If the peer refuses the session, the
// error is its reason.
func (c *Conn) Greeting(ctx context.Context) (*agentv1.Hello, error) {
	select {
	case <-c.greeted:
	case <-c.ctx.Done():
		return nil, c.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(helloTimeout):
		return nil, problem.New(problem.Unavailable, "no hello arrived within %s", helloTimeout)
	}
	return c.in.hello, nil
}

// beat runs on a timer of its own, as the writer may be stuck on a dead carrier.
func (c *Conn) beat() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.in.silentBeats++; c.in.silentBeats > maxSilentBeats {
		c.end(problem.New(problem.Unavailable, "no heartbeat arrived for %s", maxSilentBeats*heartbeatInterval))
	}
	if c.ctx.Err() == nil {
		c.out.beatDue = true
		c.wake.raise()
		c.heartbeat.Reset(heartbeatInterval)
	}
}

// signal wakes one waiter. Raising it never blocks, and raises may merge.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
