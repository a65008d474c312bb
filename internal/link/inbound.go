package link

import (
	"time"

	"google.golang.org/protobuf/proto"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// inbound is what a Conn knows of the frames that have arrived.
type inbound struct {
	sequence    uint64
	lastHeard   time.Time
	silentBeats int
	hello       *agentv1.Hello
	// received is the cost of all chunks so far, and buffered of those that no
	// call has read yet.
	received uint64
	buffered int
	// opened holds the calls that Serve has yet to take.
	opened []*call
}

func cost(chunk *agentv1.Chunk) int { return len(chunk.GetData()) + chunkOverhead }

func violation(format string, args ...any) error {
	return problem.New(problem.Invalid, "the peer broke the agent protocol: "+format, args...)
}

// ReceiveEncoded is Receive for a carrier of plain bytes.
func (c *Conn) ReceiveEncoded(data []byte) {
	frame := &agentv1.Frame{}
	if len(data) > MaxFrame || proto.Unmarshal(data, frame) != nil {
		c.end(violation("a frame is malformed, or larger than %d KiB", MaxFrame>>10))
		return
	}
	c.Receive(frame)
}

// Feed gives conn the frames of a gRPC stream, and ends it with the reason that
// is made of the stream's last error.
func Feed[Message interface{ GetFrame() *agentv1.Frame }](conn *Conn, receive func() (Message, error), reason func(error) error) {
	for {
		message, err := receive()
		if err != nil {
			conn.End(reason(err))
			return
		}
		conn.Receive(message.GetFrame())
	}
}

// Receive takes a frame from the carrier. It never blocks and decodes no
// message, so one goroutine can feed all the sessions of a broker.
func (c *Conn) Receive(frame *agentv1.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil || frame.GetSequence() <= c.in.sequence {
		return
	}
	if err := c.take(frame); err != nil {
		c.end(err)
	}
}

func (c *Conn) take(frame *agentv1.Frame) error {
	if c.in.sequence++; frame.GetSequence() != c.in.sequence {
		return problem.New(problem.Unavailable, "frame %d was lost or is late", c.in.sequence)
	}
	c.in.lastHeard, c.in.silentBeats = time.Now(), 0

	if frame.GetClose() != nil {
		c.out.peerClosed = true
		return problem.FromProto(frame.GetClose())
	}
	if frame.GetHello() != nil {
		if c.in.hello != nil {
			return violation("a second hello")
		}
		c.in.hello = frame.GetHello()
		close(c.greeted)
	}
	if frame.GetReceived() > c.out.sent {
		return violation("it counts more than was sent")
	}
	for _, chunk := range frame.GetChunks() {
		if err := c.takeChunk(chunk); err != nil {
			return err
		}
	}
	c.out.credited = max(c.out.credited, frame.GetReceived())
	if len(c.out.turns) > 0 || c.creditDue() {
		c.wake.raise()
	}
	return nil
}

func (c *Conn) takeChunk(chunk *agentv1.Chunk) error {
	if c.in.hello == nil {
		return violation("a chunk before the hello")
	}
	c.in.received += uint64(cost(chunk))

	k := c.calls[chunk.GetCall()]
	if chunk.GetOpen() {
		if c.side != AgentSide || k != nil {
			return violation("call %d may not be opened", chunk.GetCall())
		}
		k = c.newCall(chunk.GetCall())
		c.in.opened = append(c.in.opened, k)
		c.callArrived.raise()
	}
	switch {
	case k == nil:
		// The call ended on this side while the chunk was on its way.
		return nil
	case chunk.GetCancel():
		k.discardUnsent()
		k.forget()
		return nil
	}

	if c.in.buffered += cost(chunk); c.in.buffered > 2*c.takeMax {
		return problem.New(problem.Limit, "the peer's unread messages exceed the limit of %d MiB for a session", 2*c.takeMax>>20)
	}
	k.arriving.pieces = append(k.arriving.pieces, chunk.GetData())
	k.arriving.cost += cost(chunk)
	if !chunk.GetMore() {
		k.arriving.compressed = chunk.GetCompressed()
		k.inbox = append(k.inbox, k.arriving)
		k.arriving = arrival{}
		k.arrived.raise()
	}
	return nil
}

// creditDue reports whether the peer should hear of room in its window now,
// rather than with the next frame that goes its way.
func (c *Conn) creditDue() bool { return c.in.received-c.out.reported >= window/4 }
