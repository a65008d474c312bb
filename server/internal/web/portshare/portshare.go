// Package portshare lets gRPC and HTTPS share a port while each keeps its own
// transport. It reads a connection's TLS greeting, and hands it on unread.
package portshare

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	greetingPatience = 10 * time.Second
	// Silence is how long a peer may be quiet before it is pinged, and then how
	// long it has to answer. Both transports keep to it.
	Silence = 30 * time.Second
	// MaxStreams bounds the calls on one connection.
	MaxStreams = 1024
)

// Port is a listener, split in two.
type Port struct {
	// GRPC gets the connections that offer h2 and not http/1.1, and Web all others.
	GRPC, Web *Side

	listener net.Listener
	// bodyPatience is how long a browser has to send a form.
	bodyPatience time.Duration
}

// Split takes the listener over. Nothing is accepted until Run.
func Split(listener net.Listener) *Port {
	side := func() *Side {
		return &Side{addr: listener.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	}
	return &Port{GRPC: side(), Web: side(), listener: listener, bodyPatience: 30 * time.Second}
}

// Run hands out connections until the gRPC side is closed, and then closes the port.
func (p *Port) Run() {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		select {
		case <-p.GRPC.closed:
		case <-ctx.Done():
		}
		_ = p.listener.Close()
	})
	for {
		conn, err := p.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// As when the process is out of file descriptors, which passes.
			time.Sleep(100 * time.Millisecond)
		default:
			running.Go(func() { p.route(ctx, conn) })
		}
	}
}

func (p *Port) route(ctx context.Context, conn net.Conn) {
	giveUpAfter(conn, Silence)
	greeting, cancel := context.WithTimeout(ctx, greetingPatience)
	defer cancel()
	side, seen := p.Web, &recorder{Conn: conn}
	// The handshake is meant to fail once the greeting is parsed. On a timeout it closes conn.
	_ = tls.Server(seen, &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if slices.Contains(hello.SupportedProtos, "h2") && !slices.Contains(hello.SupportedProtos, "http/1.1") {
			side = p.GRPC
		}
		return nil, errors.ErrUnsupported
	}}).HandshakeContext(greeting)
	select {
	case side.conns <- &replayer{Conn: conn, unread: seen.read}:
	case <-side.closed:
		_ = conn.Close()
	case <-ctx.Done():
		_ = conn.Close()
	}
}

// Side is a net.Listener.
type Side struct {
	addr    net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

// Accept implements net.Listener.
func (s *Side) Accept() (net.Conn, error) {
	select {
	case conn := <-s.conns:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (s *Side) Close() error {
	s.closing.Do(func() { close(s.closed) })
	return nil
}

// Addr implements net.Listener.
func (s *Side) Addr() net.Addr { return s.addr }

// recorder keeps what is read, which crypto/tls bounds, and sends nothing.
type recorder struct {
	net.Conn
	read []byte
}

func (r *recorder) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	r.read = append(r.read, p[:n]...)
	return n, err
}

func (*recorder) Write(p []byte) (int, error) { return len(p), nil }

type replayer struct {
	net.Conn
	unread []byte
}

func (r *replayer) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		r.unread = nil
		return r.Conn.Read(p)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
