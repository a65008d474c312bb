package session

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/flotilla-sh/flotilla/agent/internal/identity"
	"github.com/flotilla-sh/flotilla/agent/internal/retry"
	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Renew gets a certificate, and another at half the life of each, which lets a
// session go on. It returns nil once ctx has ended, or else the server's refusal
// of the identity.
func (c *Client) Renew(ctx context.Context) error {
	for {
		_, renewAt, err := c.credential(ctx, false)
		if err != nil || !clock.Sleep(ctx, time.Until(renewAt)) {
			return retry.UnlessEnded(ctx, err)
		}
	}
}

// credential returns a certificate, waiting for as long as the server is away.
func (c *Client) credential(ctx context.Context, fresh bool) (certificate []byte, renewAt time.Time, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, time.Time{}, ctx.Err()
	}
	if fresh || !time.Now().Before(c.renewAt) {
		err = c.Backoff.Do(ctx, c.Log, "reach the server", func() error { return c.enrol(ctx) })
	}
	if err != nil {
		return nil, time.Time{}, fmt.Errorf("can't act as cluster %s: %w", c.Identity.Token.GetCluster(), err)
	}
	return c.certificate, c.renewAt, nil
}

func (c *Client) enrol(ctx context.Context) error {
	request, err := c.Identity.EnrolRequest()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// gRPC keeps only the text of a handshake's error.
	var otherServer atomic.Bool
	secure := c.Identity.TLS(nil)
	verify := secure.VerifyConnection
	secure.VerifyConnection = func(state tls.ConnectionState) error {
		err := verify(state)
		otherServer.Store(errors.Is(err, identity.ErrOtherServer))
		return err
	}
	response, err := c.carrier.enrol(ctx, secure, request)
	// An agent that has joined waits for its own server to be put back.
	if otherServer.Load() && !c.Identity.Joined && c.certificate == nil {
		return problem.New(problem.Unauthenticated, "%w; get a new token with `flotilla cluster add`", identity.ErrOtherServer)
	}
	if err != nil {
		return err
	}
	certificate, err := x509.ParseCertificate(response.GetCertificate())
	if err != nil {
		return err
	}
	// The floor keeps a clock that is far ahead from renewing without a pause.
	c.certificate, c.renewAt = certificate.Raw, time.Now().Add(max(time.Until(certificate.NotAfter)/2, time.Second))
	c.expiry.Store(certificate.NotAfter.Unix())
	c.Log.Info("got a certificate", "expires", certificate.NotAfter.Format(time.RFC3339))
	c.markEnrolled()
	return nil
}
