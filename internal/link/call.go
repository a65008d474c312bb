package link

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// call is an ordered exchange of messages within a session. Its fields are
// guarded by its Conn's lock.
type call struct {
	conn *Conn
	id   uint64
	// ctx ends with the call or the session.
	ctx    context.Context
	cancel context.CancelFunc

	arriving arrival
	inbox    []arrival
	arrived  signal

	outbox []encoded
	// offset is how much of the first message has left, and unsent the size of all.
	offset, unsent int
	// known is whether the peer has heard of the call.
	known              bool
	hasTurn, cancelDue bool
}

// arrival is a message in the pieces in which it came.
type arrival struct {
	pieces     [][]byte
	cost       int
	compressed bool
}

func (c *Conn) newCall(id uint64) *call {
	k := &call{conn: c, id: id, arrived: newSignal(), known: c.side == AgentSide}
	k.ctx, k.cancel = context.WithCancel(c.ctx)
	c.calls[id] = k
	return k
}

// open begins a call from the server's side.
func (c *Conn) open() *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastCall++
	return c.newCall(c.lastCall)
}

// takeOpened returns the calls that the server has begun since it last ran.
func (c *Conn) takeOpened() []*call {
	c.mu.Lock()
	defer c.mu.Unlock()
	opened := c.in.opened
	c.in.opened = nil
	return opened
}

// send queues a message, and never waits for the peer. Its error is the
// message's fault: on a call that has ended it does nothing.
func (k *call) send(message proto.Message) error {
	out, err := encode(message, k.conn.sendMax)
	if err != nil {
		return err
	}
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	if k.ctx.Err() == nil {
		k.outbox = append(k.outbox, out)
		k.unsent += len(out.data)
		k.takeTurn()
	}
	return nil
}

// backlog returns how many bytes wait to be sent.
func (k *call) backlog() int {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	return k.unsent
}

// receive waits for the next message. One that arrived before the session
// ended is still delivered.
func (k *call) receive(ctx context.Context, into proto.Message) error {
	for {
		ended := k.ctx.Err() != nil
		if err := ctx.Err(); err != nil {
			return problem.New(problem.Unavailable, "stopped waiting for the agent: %w", err)
		}
		if next, ok := k.pop(); ok {
			return decode(next, into, k.conn.takeMax)
		}
		if ended {
			return problem.New(problem.Unavailable, "the session with the agent ended: %w", context.Cause(k.ctx))
		}
		select {
		case <-k.arrived:
		case <-k.ctx.Done():
		case <-ctx.Done():
		}
	}
}

func (k *call) pop() (arrival, bool) {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	if len(k.inbox) == 0 {
		return arrival{}, false
	}
	next := k.inbox[0]
	k.inbox[0] = arrival{}
	k.inbox = k.inbox[1:]
	k.conn.in.buffered -= next.cost
	return next, true
}

// finish ends a call that has run its course. What it has queued is still sent.
func (k *call) finish() {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	k.forget()
}

// abandon ends a call early, and tells the peer.
func (k *call) abandon() {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	k.discardUnsent()
	k.forget()
	if k.known {
		k.cancelDue = true
		k.takeTurn()
	}
}

func (k *call) takeTurn() {
	if !k.hasTurn {
		k.hasTurn = true
		k.conn.out.turns = append(k.conn.out.turns, k)
	}
	k.conn.wake.raise()
}

func (k *call) discardUnsent() {
	if k.offset > 0 {
		k.conn.out.split -= len(k.outbox[0].data)
	}
	k.outbox, k.offset, k.unsent = nil, 0, 0
}

func (k *call) forget() {
	k.cancel()
	delete(k.conn.calls, k.id)
	for _, unread := range append(k.inbox, k.arriving) {
		k.conn.in.buffered -= unread.cost
	}
	k.inbox, k.arriving = nil, arrival{}
}
