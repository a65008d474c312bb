package session

import (
	"context"
	"net"
	"time"

	"github.com/flotilla-sh/flotilla/agent/internal/proxy"
)

// socket is a dialer that lets the connection be cut. The client's own Close
// would first wait for a write that a dead link holds up.
type socket struct {
	ctx context.Context
	cut context.CancelFunc
	// patience bounds a dial, which the client leaves to its dialer.
	patience time.Duration
	// err is why dialling failed, which the client doesn't pass on.
	err error
}

func newSocket(ctx context.Context) *socket {
	s := &socket{patience: dialTimeout}
	s.ctx, s.cut = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

func (s *socket) Dial(_, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.patience)
	defer cancel()
	conn, err := proxy.Dial(ctx, address)
	if s.err = err; err == nil {
		context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	}
	return conn, err
}
