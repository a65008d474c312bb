// Package broker embeds a NATS server, and is Flotilla's end of the agent
// protocol on it. The broker lets a connection use only the two subjects that
// its credential earns, so a subject proves who sent a message.
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
)

const (
	// handshakeTimeout allows for all of a fleet's agents calling at once.
	handshakeTimeout = 10 * time.Second
	// maxPending bounds what waits for one connection. The server's own takes
	// the frames of all agents, each of which has at most a window under way.
	maxPending = 256 << 20
	// maxPendingMessages is for a flood of empty ones, which count as no bytes.
	maxPendingMessages = 1 << 18
)

// Broker is a running NATS server that serves a registry.
type Broker struct {
	registry *cluster.Registry
	log      hclog.Logger
	server   *server.Server
	// own is Flotilla's connection, within the process. ready is closed once it
	// has subscribed.
	own   *nats.Conn
	ready chan struct{}

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu sync.Mutex
	// peers has the admitted connections, by the subject that each publishes on.
	peers map[string]*peer
}

// Start returns a broker that accepts connections. The caller must close it,
// after the registry, so that agents hear why their sessions end.
func Start(address *net.TCPAddr, secure *tls.Config, registry *cluster.Registry, log hclog.Logger) (*Broker, error) {
	b := &Broker{registry: registry, log: log, ready: make(chan struct{}), peers: map[string]*peer{}}
	b.ctx, b.stop = context.WithCancel(context.Background())
	options := &server.Options{
		ServerName: "flotilla", Port: address.Port, NoSigs: true, NoSystemAccount: true,
		TLSConfig: secure, TLSTimeout: handshakeTimeout.Seconds(),
		CustomClientAuthentication: gate{b}, AuthTimeout: handshakeTimeout.Seconds(),
		MaxPayload: link.MaxFrame, MaxSubs: 2, MaxPending: maxPending,
		// The protocol needs no headers, and some make the broker itself publish.
		NoHeaderSupport: true,
		// Heartbeats judge a slow link. Until they do, it must hold up no sender.
		WriteDeadline: time.Minute, NoFastProducerStall: true,
	}
	if address.IP != nil {
		options.Host = address.IP.String()
	}
	var err error
	if b.server, err = server.NewServer(options); err != nil {
		return nil, fmt.Errorf("setting up NATS: %w", err)
	}
	if err := b.start(); err != nil {
		b.Close()
		return nil, fmt.Errorf("starting NATS: %w", err)
	}
	return b, nil
}

func (b *Broker) start() (err error) {
	log := &logger{log: b.log, fatal: make(chan error, 1)}
	b.server.SetLoggerV2(log, b.log.IsTrace(), false, false)
	b.server.Start()
	select {
	case err := <-log.fatal:
		return err
	default:
	}
	if !b.server.ReadyForConnections(time.Minute) {
		return errors.New("it does not accept connections")
	}
	b.own, err = nats.Connect("", nats.InProcessServer(b.server), nats.Timeout(time.Minute),
		nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.log.Warn("messages of agents may be lost", "error", err)
		}))
	if err != nil {
		return err
	}
	for _, subject := range []string{link.AllSessions, link.AllEnrolments} {
		subscription, err := b.own.Subscribe(subject, b.route)
		if err != nil {
			return err
		}
		if err := subscription.SetPendingLimits(maxPendingMessages, maxPending); err != nil {
			return err
		}
	}
	defer close(b.ready)
	return b.own.Flush()
}

// Close ends every connection and stops the broker.
func (b *Broker) Close() {
	b.mu.Lock()
	b.stop()
	b.mu.Unlock()
	b.tasks.Wait()
	if b.own != nil {
		b.own.Close()
	}
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// route never blocks: one goroutine runs it for all agents.
func (b *Broker) route(message *nats.Msg) {
	b.mu.Lock()
	p := b.peers[message.Subject]
	b.mu.Unlock()
	if p != nil {
		p.receive(message.Data)
	}
}
