// Package session is the agent's end of its link to the server: it keeps a
// certificate current, and a session up for as long as it is told to.
package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/agent/internal/identity"
	"github.com/flotilla-sh/flotilla/agent/internal/retry"
	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/natsclient"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Options configure a Client.
type Options struct {
	Identity *identity.Identity
	// Transport is GRPC or NATS.
	Transport string
	// NATS is for an external cluster. Its URLs are by default the token's.
	NATS    natsclient.Settings
	Backoff retry.Backoff
	// KubernetesVersion is asked before each session, and may return "".
	KubernetesVersion func(context.Context) string
	// Scope is reported to the server, and may be nil.
	Scope *flotillav1.AgentScope
	Log   hclog.Logger
}

// Client calls one server as one cluster.
type Client struct {
	Options
	carrier   carrier
	connected atomic.Bool
	expiry    atomic.Int64
	// enrolled is closed once the server has first accepted the identity.
	enrolled     chan struct{}
	markEnrolled func()

	// turn is held to use the certificate, so that callers share one enrolment.
	turn        chan struct{}
	certificate []byte
	renewAt     time.Time
}

// New returns a Client, without calling the server.
func New(options Options) (*Client, error) {
	carrier, err := newCarrier(options.Transport, options.Identity.Token, options.NATS)
	c := &Client{Options: options, carrier: carrier, enrolled: make(chan struct{}), turn: make(chan struct{}, 1)}
	c.markEnrolled = sync.OnceFunc(func() { close(c.enrolled) })
	return c, err
}

// Connected reports whether a session is up.
func (c *Client) Connected() bool { return c.connected.Load() }

// CertificateExpiry returns when the certificate expires, in Unix seconds, or 0 if there is none yet.
func (c *Client) CertificateExpiry() int64 { return c.expiry.Load() }

// Enrolled is closed once the server has accepted the identity.
func (c *Client) Enrolled() <-chan struct{} { return c.enrolled }

// Serve hands the server's calls to target, in one session after another. It
// returns nil once ctx and the calls have ended, or else the server's refusal
// of the identity.
func (c *Client) Serve(ctx context.Context, target module.Cluster) error {
	backoff := c.Backoff
	// A certificate that got no session is replaced. If the agent is no longer
	// welcome, that is also how it learns why.
	for doubted := false; ; {
		certificate, _, err := c.credential(ctx, doubted)
		if err != nil {
			return retry.UnlessEnded(ctx, err)
		}
		began := time.Now()
		established, err := c.session(ctx, certificate, target)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The session ended because it was told to.
		}
		// A refusal of the agent's version is no fault of its certificate.
		doubted = !established && !problem.Is(err, problem.Invalid)
		// Two agents that keep displacing each other must slow down too.
		if established && time.Since(began) > backoff.Max {
			backoff.Reset()
		}
		pause := backoff.Next()
		c.Log.Warn("no session with the server", "error", err, "retry_in", pause.Round(time.Millisecond))
		if !clock.Sleep(ctx, pause) {
			return nil
		}
	}
}

func (c *Client) session(ctx context.Context, certificate []byte, target module.Cluster) (established bool, err error) {
	kubernetes := c.KubernetesVersion(ctx)
	dialling, cancel := context.WithTimeout(ctx, dialTimeout)
	conn, hangUp, err := c.carrier.dial(dialling, c.Identity.TLS(certificate))
	cancel()
	if err != nil {
		return false, err
	}
	defer hangUp()
	defer func() {
		if errors.Is(err, context.Canceled) {
			err = problem.New(problem.Unavailable, "the agent is stopping, or handing over to another")
		}
		conn.Close(err)
	}()

	hello, err := link.Introduce(ctx, conn, kubernetes, c.Scope)
	if err != nil {
		return false, err
	}
	c.Log.Info("connected", "transport", c.Transport, "server", hello.GetVersion())
	c.connected.Store(true)
	defer c.connected.Store(false)
	return true, link.Serve(ctx, conn, target, c.Log)
}
