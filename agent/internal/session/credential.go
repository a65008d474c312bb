package session

import (
	"context"
	"crypto/x509"
	"fmt"
	"time"

	"github.com/flotilla-sh/flotilla/agent/internal/retry"
)

// Renew gets a certificate, and another at half the life of each, which lets a
// session go on. It returns nil once ctx has ended, or else the server's refusal
// of the identity.
func (c *Client) Renew(ctx context.Context) error {
	for {
		_, renewAt, err := c.credential(ctx, false)
		if err != nil || !retry.Sleep(ctx, time.Until(renewAt)) {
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
		return nil, time.Time{}, fmt.Errorf("the server refused this agent: %w", err)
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
	response, err := c.carrier.enrol(ctx, c.Identity.TLS(nil), request)
	if err != nil {
		return err
	}
	certificate, err := x509.ParseCertificate(response.GetCertificate())
	if err != nil {
		return err
	}
	// The floor keeps a clock that is far ahead from renewing without a pause.
	c.certificate, c.renewAt = certificate.Raw, time.Now().Add(max(time.Until(certificate.NotAfter)/2, time.Second))
	c.Log.Info("got a certificate", "expires", certificate.NotAfter.Format(time.RFC3339))
	c.markEnrolled()
	return nil
}
