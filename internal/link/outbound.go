package link

import (
	"time"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// outbound is what a Conn has yet to send, and what it may.
type outbound struct {
	sequence   uint64
	hello      *agentv1.Hello
	beatDue    bool
	peerClosed bool
	// turns holds the calls with something to send, next first.
	turns []*call
	// sent and credited are the cost of the chunks that left, and of those that
	// the peer has counted. reported is the count that the peer was last given.
	sent, credited, reported uint64
	// split is the size of the messages that have partly left.
	split int
	// idle, if set, is closed once turns is empty.
	idle chan struct{}
}

// write is the session's only sender.
func (c *Conn) write() {
	defer close(c.writerDone)
	for c.ctx.Err() == nil {
		frame := c.nextFrame()
		if frame == nil {
			select {
			case <-c.wake:
			case <-c.ctx.Done():
			}
			continue
		}
		if err := c.send(frame); err != nil {
			// The receiving half may be about to learn a better reason.
			select {
			case <-c.ctx.Done():
			case <-time.After(lingerTimeout / 4):
				c.end(problem.New(problem.Unavailable, "sending: %w", err))
			}
			return
		}
	}
	c.mu.Lock()
	last := &agentv1.Frame{Sequence: c.out.sequence + 1, Close: problem.ToProto(c.Err())}
	peerClosed := c.out.peerClosed
	c.mu.Unlock()
	if !peerClosed {
		_ = c.send(last) // If this is lost, the peer finds out by the silence.
	}
}

// nextFrame returns nil if there is nothing to say.
func (c *Conn) nextFrame() *agentv1.Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	chunks := c.nextChunks()
	if len(c.out.turns) == 0 && len(chunks) == 0 && c.out.idle != nil {
		close(c.out.idle)
		c.out.idle = nil
	}
	if len(chunks) == 0 && c.out.hello == nil && !c.out.beatDue && !c.creditDue() {
		return nil
	}
	c.out.sequence++
	frame := &agentv1.Frame{Sequence: c.out.sequence, Received: c.in.received, Hello: c.out.hello, Chunks: chunks}
	c.out.hello, c.out.beatDue, c.out.reported = nil, false, c.in.received
	return frame
}

// nextChunks takes one chunk from each call in turn, until a frame or the
// window is full.
func (c *Conn) nextChunks() []*agentv1.Chunk {
	var chunks []*agentv1.Chunk
	size, passed := 0, 0
	for passed < len(c.out.turns) && size < chunkSize && c.out.sent-c.out.credited < window {
		k := c.out.turns[0]
		c.out.turns[0] = nil
		c.out.turns = c.out.turns[1:]

		chunk := k.nextChunk()
		if k.hasTurn = len(k.outbox) > 0 || k.cancelDue; k.hasTurn {
			c.out.turns = append(c.out.turns, k)
		}
		switch {
		case chunk != nil:
			chunks = append(chunks, chunk)
			size += cost(chunk)
			c.out.sent += uint64(cost(chunk))
			passed = 0
		case k.hasTurn:
			passed++
		}
	}
	return chunks
}

// nextChunk returns nil if the call has nothing that it may send now.
func (k *call) nextChunk() *agentv1.Chunk {
	if k.cancelDue {
		k.cancelDue = false
		return &agentv1.Chunk{Call: k.id, Cancel: true}
	}
	if len(k.outbox) == 0 {
		return nil
	}
	c, message := k.conn, k.outbox[0]
	size := len(message.data)
	if k.offset == 0 && size > chunkSize {
		// The peer holds every unfinished message, so large ones queue here.
		if c.out.split > 0 && c.out.split+size > c.sendMax {
			return nil
		}
		c.out.split += size
	}
	end := min(k.offset+chunkSize, size)
	chunk := &agentv1.Chunk{
		Call: k.id, Open: !k.known,
		Data: message.data[k.offset:end], More: end < size, Compressed: message.compressed,
	}
	k.known, k.offset = true, end
	if end == size {
		if size > chunkSize {
			c.out.split -= size
		}
		k.outbox[0] = encoded{}
		k.outbox, k.offset, k.unsent = k.outbox[1:], 0, k.unsent-size
	}
	return chunk
}

// flush waits briefly until all that is queued has been given to the carrier.
func (c *Conn) flush() {
	idle := make(chan struct{})
	c.mu.Lock()
	c.out.idle = idle
	c.wake.raise()
	c.mu.Unlock()
	select {
	case <-idle:
	case <-c.ctx.Done():
	case <-time.After(lingerTimeout):
	}
}
