package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http2"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	firstPause = 250 * time.Millisecond
	maxPause   = 30 * time.Second
)

// statusError is an HTTP answer other than 200.
type statusError struct {
	code       int
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
}

// retry repeats a whole download, not just its request, so that a connection
// that breaks half-way is covered too.
func retry[T any](ctx context.Context, c *Client, address string, download func() (T, error)) (T, error) {
	backOff := firstPause
	for attempt := uint(1); ; attempt++ {
		result, err := download()
		if err == nil || ctx.Err() != nil {
			return result, cmp.Or(ctx.Err(), err)
		}
		if err = classify(err); !problem.Is(err, problem.Unavailable) || c.Retries == 0 {
			return result, err
		}
		if attempt > c.Retries {
			return result, fmt.Errorf("%w (tried %d times; see --http-retry)", err, attempt)
		}
		pause := backOff + rand.N(backOff/2)
		if status, ok := errors.AsType[*statusError](err); ok {
			pause = max(pause, min(status.retryAfter, maxPause))
		}
		backOff = min(2*backOff, maxPause)
		fmt.Fprintf(c.Stderr, "WARNING: %s: %v; trying again in %s\n", Redact(address), err, pause.Round(100*time.Millisecond))
		if !clock.Sleep(ctx, pause) {
			return result, ctx.Err()
		}
	}
}

// classify gives a failure its reason, which is Unavailable if it may pass.
func classify(err error) error {
	failure, inTransit := errors.AsType[*url.Error](err)
	if inTransit {
		// Its text has the URL, whose query may be secret.
		err = failure.Err
	}
	code := statusOf(err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case code == http.StatusUnauthorized:
		return problem.New(problem.Unauthenticated, "%w; log in with `helm repo add` or `helm registry login`, or give --username and --password", err)
	case code == http.StatusForbidden:
		return problem.New(problem.PermissionDenied, "permission denied: %w", err)
	case code == http.StatusNotFound:
		return problem.New(problem.NotFound, "%w", err)
	case untrusted:
		return problem.New(problem.Invalid, "%w; name its CA with --ca-file", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return problem.New(problem.Invalid, "%w; use http:// for a repository, or --plain-http for a registry", err)
	case isOp && op.Op == "remote error":
		return problem.New(problem.Unauthenticated, "%w; if the server wants a client certificate, give --cert-file and --key-file", err)
	case isDNS && dns.IsNotFound:
		return problem.New(problem.NotFound, "%w", err)
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= http.StatusInternalServerError,
		inTransit, isOp, errors.Is(err, io.ErrUnexpectedEOF), isStreamError(err):
		return problem.New(problem.Unavailable, "%w", err)
	}
	return err
}

func isStreamError(err error) bool {
	_, ok := errors.AsType[http2.StreamError](err)
	return ok
}

func statusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code
	}
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return response.StatusCode
	}
	switch {
	case errors.Is(err, errdef.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return http.StatusUnauthorized
	}
	return 0
}
