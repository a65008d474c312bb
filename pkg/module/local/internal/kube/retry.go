package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	defaultPatience = time.Minute
	// A webhook that was installed a moment ago may be about to answer.
	webhookPatience = 3 * time.Second
	// A change of etcd's leader fails requests for about this long.
	storagePatience = 500 * time.Millisecond
	// How long an API server may listen before it has loaded its roles.
	startupGrace = 15 * time.Second

	firstDelay, longestDelay = 50 * time.Millisecond, 2 * time.Second
)

type patienceKey struct{}

// WithPatience returns a context in which Retry and Watch ride out an outage
// for the given time, in place of a minute.
func WithPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

// Retry calls attempt until it succeeds or fails for good. It rides out 429s,
// server errors and restarts of the API server, and returns problem.Unavailable
// if they last. Any other error is returned as it is, for Problem; so is a 500
// that a healthy API server keeps giving, as it does for a broken webhook. A 503
// that it keeps giving is problem.Rejected. If ctx ends, the error wraps ctx.Err().
//
// An attempt that seemed to fail may have taken effect.
func (c *Client) Retry(ctx context.Context, attempt func(context.Context) error) error {
	var state retrier
	for {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		if err := c.pause(ctx, &state, err); err != nil {
			return err
		}
	}
}

// Fetch is Retry for an attempt that returns a value.
func Fetch[T any](ctx context.Context, c *Client, attempt func(context.Context) (T, error)) (value T, err error) {
	err = c.Retry(ctx, func(ctx context.Context) (err error) {
		value, err = attempt(ctx)
		return err
	})
	return value, err
}

// Read sends a raw request, with Retry, and returns the body of its answer. The
// request's own body, if any, must have been given as bytes.
func (c *Client) Read(ctx context.Context, request *rest.Request) ([]byte, error) {
	return Fetch(ctx, c, func(ctx context.Context) ([]byte, error) {
		result := request.Do(ctx)
		body, _ := result.Raw()
		return body, result.Error()
	})
}

// retrier is the state of one run of failures.
type retrier struct {
	began time.Time
	// refused is when the present run of 500s began.
	refused time.Time
	// mixed is set once a failure was not a 503.
	mixed bool
	delay time.Duration
}

// pause waits before the next attempt, or returns the error to give up with.
func (c *Client) pause(ctx context.Context, r *retrier, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !c.transient(ctx, r, err) {
		return err
	}
	if r.began.IsZero() {
		r.began = time.Now()
	}
	patience, ok := ctx.Value(patienceKey{}).(time.Duration)
	if !ok {
		patience = defaultPatience
	}
	r.mixed = r.mixed || !apierrors.IsServiceUnavailable(err)
	if time.Since(r.began) >= patience {
		// An aggregated API can stay down for good, and the command must still end.
		if !r.mixed && c.readiness(ctx) == nil {
			return problem.New(problem.Rejected, "its API has been down for %s while the API server is ready, so look at the cluster's APIServices: %v", patience, err)
		}
		return problem.New(problem.Unavailable, "the Kubernetes API server has been unavailable for %s: %w", patience, err)
	}
	r.delay = min(max(2*r.delay, firstDelay), longestDelay)
	logging.For(ctx, c.log).Debug("retrying a request to Kubernetes", "code", statusOf(err).Code, "failing_for", time.Since(r.began))
	select {
	case <-time.After(wait.Jitter(r.delay/2, 1)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) transient(ctx context.Context, r *retrier, err error) bool {
	if _, judged := errors.AsType[*problem.Error](err); judged {
		return false
	}
	switch status := statusOf(err); {
	case unreachable(err):
		c.lastOutage.Store(new(time.Now()))
		return true
	case overloaded(err):
		return true
	case status.Code == http.StatusInternalServerError:
		// Failing storage, a failing webhook and a patch that doesn't fit the
		// schema differ only in wording. The server's health tells them apart.
		first := r.refused.IsZero()
		if first {
			r.refused = time.Now()
		}
		brief := storagePatience
		if status.Reason == metav1.StatusReasonInternalError {
			brief = webhookPatience
		}
		return first || time.Since(r.refused) < brief || c.notReady(ctx)
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		outage := c.lastOutage.Load()
		if outage == nil || time.Since(*outage) > startupGrace {
			return false
		}
		// Once more even if it is ready, which it may not have been a moment ago.
		first := r.refused.IsZero()
		r.refused = time.Now()
		return first || c.starting(ctx)
	default:
		return false
	}
}

// readiness returns the API server's own verdict on its health.
func (c *Client) readiness(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(AsItself(ctx), 5*time.Second)
	defer cancel()
	return c.REST.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

// notReady is false if the verdict is kept from us, as a proxy may do.
func (c *Client) notReady(ctx context.Context) bool {
	err := c.readiness(ctx)
	return err != nil && (unreachable(err) || statusOf(err).Code >= http.StatusInternalServerError)
}

// starting is true also if the verdict is forbidden: the role that lets
// everyone read it may not be loaded yet.
func (c *Client) starting(ctx context.Context) bool {
	err := c.readiness(ctx)
	return err != nil && !apierrors.IsNotFound(err)
}
