package tunnel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/nats-io/nats.go"
)

// firstPatience is short, as a request is lost on a NATS server that dies, and on a
// listener that is frozen. The next may find another.
const firstPatience = 2 * time.Second

var errUnanswered = errors.New("no server answered")

// Dial opens a tunnel to the listener of a name, or to Anyone. The tunnel
// outlives ctx, and ends if the client is closed.
func Dial(ctx context.Context, client *nats.Conn, space Space, caller, listener string) (net.Conn, error) {
	for patience := firstPatience; ; patience *= 2 {
		attempt, cancel := context.WithTimeoutCause(ctx, patience, errUnanswered)
		c, err := open(attempt, client, space, caller, listener)
		cancel()
		if !errors.Is(err, errUnanswered) {
			return c, err
		}
	}
}

func open(ctx context.Context, client *nats.Conn, space Space, caller, listener string) (net.Conn, error) {
	id := rand.Text()
	c := newConn(client, space.down(caller, id), space.up(caller, id, listener))
	accepted := make(chan string, 1)
	subscription, err := client.Subscribe(c.own, func(message *nats.Msg) {
		if k, _, name := decode(message.Data); k == kindAccept && plain(string(name)) && len(accepted) == 0 {
			accepted <- string(name)
		}
		c.receive(message)
	})
	if err != nil {
		return nil, err
	}
	subscription.SetClosedHandler(func(string) { c.end(errors.New("the connection to NATS closed")) })
	c.release = func() { _ = subscription.Unsubscribe() }

	if err = client.PublishRequest(c.other, c.own, encode(kindOpen, 0, nil)); err == nil {
		select {
		case name := <-accepted:
			c.other = space.up(caller, id, name)
			return c, nil
		case <-c.ctx.Done():
			err = context.Cause(c.ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	c.release()
	if errors.Is(err, errNobody) {
		return nil, fmt.Errorf("no server listens on %s.up: check that one is running, in the same NATS account", space)
	}
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the server takes no more tunnels through NATS: it is stopping, or at its limit of %d for %s or %d in all", maxPerCaller, caller, maxTunnels)
	}
	return nil, fmt.Errorf("opening a tunnel through NATS: %w", err)
}
