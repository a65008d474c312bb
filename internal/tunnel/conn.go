package tunnel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

var errNobody = errors.New("nobody listens at the other end of the tunnel through NATS")

// conn is one end of a tunnel. Every message names this end's own subject for
// replies, where NATS reports that it found no subscriber. So the death of the
// other end shows with the next write. Neither end ever publishes to a reply
// subject, which NATS would not have checked against the sender's permissions.
type conn struct {
	client *nats.Conn
	// own is the subject on which messages arrive, and other that to which they go.
	own, other string
	// release makes messages stop arriving.
	release func()

	ctx     context.Context
	end     context.CancelCauseFunc
	closing sync.Once

	writing sync.Mutex
	sent    uint64

	mu       sync.Mutex
	received uint64
	unread   bytes.Buffer
	deadline time.Time
	// stirred wakes the reader, for data or a new deadline.
	stirred chan struct{}
}

func newConn(client *nats.Conn, own, other string) *conn {
	c := &conn{client: client, own: own, other: other, stirred: make(chan struct{}, 1)}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	return c
}

func undelivered(message *nats.Msg) bool {
	return len(message.Data) == 0 && message.Header.Get("Status") == "503"
}

// receive never blocks, so one goroutine can feed all of a listener's tunnels.
func (c *conn) receive(message *nats.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch k, number, data := decode(message.Data); {
	case undelivered(message):
		c.end(errNobody)
	case c.ctx.Err() != nil, number <= c.received, k != kindData && k != kindClose:
	case k == kindClose:
		c.end(io.EOF)
	case number != c.received+1:
		c.end(fmt.Errorf("NATS lost or delayed message %d of the tunnel", c.received+1))
	case c.unread.Len()+len(data) > maxUnread:
		c.end(fmt.Errorf("the tunnel through NATS holds over %d MiB that were not read", maxUnread>>20))
	default:
		c.received++
		c.unread.Write(data)
		c.stir()
	}
}

func (c *conn) stir() {
	select {
	case c.stirred <- struct{}{}:
	default:
	}
}

// Read delivers what arrived before the tunnel ended, and then the reason.
func (c *conn) Read(into []byte) (int, error) {
	for {
		ended := context.Cause(c.ctx)
		c.mu.Lock()
		n, _ := c.unread.Read(into)
		if c.unread.Len() == 0 {
			c.unread = bytes.Buffer{} // An idle tunnel keeps no memory.
		}
		deadline := c.deadline
		c.mu.Unlock()
		if n > 0 || len(into) == 0 {
			return n, nil
		}
		if ended != nil {
			return 0, ended
		}
		var late <-chan time.Time
		if !deadline.IsZero() {
			late = time.After(time.Until(deadline))
		}
		select {
		case <-c.stirred:
		case <-c.ctx.Done():
		case <-late:
			return 0, os.ErrDeadlineExceeded
		}
	}
}

func (c *conn) Write(data []byte) (n int, err error) {
	for piece := range slices.Chunk(data, maxData) {
		if c.ctx.Err() != nil {
			return n, fmt.Errorf("the tunnel has ended: %w", context.Cause(c.ctx))
		}
		if err := c.send(kindData, piece); err != nil {
			c.end(err)
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

func (c *conn) send(k kind, data []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.sent++
	return c.client.PublishRequest(c.other, c.own, encode(k, c.sent, data))
}

func (c *conn) Close() error {
	c.closing.Do(func() {
		c.end(net.ErrClosed)
		_ = c.send(kindClose, nil) // If this is lost, the other end finds out by its next write.
		c.release()
	})
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return address(c.own) }
func (c *conn) RemoteAddr() net.Addr { return address(c.other) }

func (c *conn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = t
	c.stir()
	return nil
}

// SetWriteDeadline has nothing to bound: a write never waits for the other end,
// and the NATS client has its own limit on waiting for the broker.
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
