package tunnel

import (
	"net"
	"sync"

	"github.com/nats-io/nats.go"
)

const (
	// maxPerCaller keeps one caller from filling a listener. An agent has one
	// tunnel for its session, and each of its standbys one while it enrols.
	maxPerCaller = 32
	// maxTunnels bounds what a caller costs whose NATS user may take any name.
	maxTunnels = 4096
	// These bound the messages of all tunnels that wait to be sorted. NATS counts
	// only their data as bytes, and a flood may have none.
	maxPendingBytes    = 256 << 20
	maxPendingMessages = 1 << 18
)

// Listener accepts the tunnels that are opened to its name, and its share of
// those opened to Anyone. Its tunnels go on across the client's reconnections,
// unless one costs them a message.
type Listener struct {
	client   *nats.Conn
	space    Space
	name     string
	anyone   *nats.Subscription
	accepted chan *conn
	closed   chan struct{}

	mu      sync.Mutex
	stopped bool
	unfit   func() error
	count   int
	// tunnels holds the open ones, by caller and ID.
	tunnels map[string]map[string]*conn
}

// Listen subscribes until the client is closed. No other listener may ever have had the name.
func Listen(client *nats.Conn, space Space, name string) (*Listener, error) {
	l := &Listener{
		client: client, space: space, name: name,
		accepted: make(chan *conn, maxTunnels), closed: make(chan struct{}), tunnels: map[string]map[string]*conn{},
	}
	own, err := client.Subscribe(space.up("*", "*", name), l.route)
	if err != nil {
		return nil, err
	}
	if err := own.SetPendingLimits(maxPendingMessages, maxPendingBytes); err != nil {
		return nil, err
	}
	l.anyone, err = client.QueueSubscribe(space.up("*", "*", Anyone), "flotilla", l.route)
	return l, err
}

// PassWhile has requests go unanswered while unfit returns an error, so that
// callers ask again, and may get another listener.
func (l *Listener) PassWhile(unfit func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unfit = unfit
}

func (l *Listener) route(message *nats.Msg) {
	caller, id := l.space.parseUp(message.Subject)
	l.mu.Lock()
	c, unfit := l.tunnels[caller][id], l.unfit
	l.mu.Unlock()
	switch k, _, _ := decode(message.Data); {
	case c != nil:
		c.receive(message)
	case !plain(caller) || !plain(id):
	case k == kindOpen && unfit != nil && unfit() != nil:
	case k == kindOpen && l.open(caller, id):
	case k == kindOpen, k == kindData:
		_ = l.client.Publish(l.space.down(caller, id), encode(kindClose, ^uint64(0), nil))
	}
}

func (l *Listener) open(caller, id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped || len(l.tunnels[caller]) >= maxPerCaller || l.count == maxTunnels || l.tunnels[caller][id] != nil {
		return false
	}
	c := newConn(l.client, l.space.up(caller, id, l.name), l.space.down(caller, id))
	c.release = func() { l.forget(caller, id) }
	if l.tunnels[caller] == nil {
		l.tunnels[caller] = map[string]*conn{}
	}
	l.tunnels[caller][id] = c
	l.count++
	l.accepted <- c
	return true
}

func (l *Listener) forget(caller, id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count--
	if delete(l.tunnels[caller], id); len(l.tunnels[caller]) == 0 {
		delete(l.tunnels, caller)
	}
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.accepted:
		if err := l.client.PublishRequest(c.other, c.own, encode(kindAccept, 0, []byte(l.name))); err != nil {
			c.end(err)
		}
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close leaves new tunnels to other listeners. Those that were accepted go on.
func (l *Listener) Close() error {
	l.mu.Lock()
	again := l.stopped
	l.stopped = true
	l.mu.Unlock()
	if again {
		return nil
	}
	close(l.closed)
	for {
		select {
		case c := <-l.accepted:
			_ = c.Close()
		default:
			return l.anyone.Unsubscribe()
		}
	}
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return address(l.space.up("*", "*", l.name)) }
