package kube

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/internal/logging"
)

type warningsKey struct{}

// WithWarnings returns a context whose requests pass Kubernetes' warnings, such
// as that an API is deprecated, to collect. It is called on the goroutine that
// makes the request, again for each retry.
func WithWarnings(ctx context.Context, collect func(warning string)) context.Context {
	return context.WithValue(ctx, warningsKey{}, collect)
}

type warningHandler struct{ log hclog.Logger }

func (h warningHandler) HandleWarningHeaderWithContext(ctx context.Context, code int, _, text string) {
	// Other codes come from caches on the way.
	const kubernetes = 299
	if code != kubernetes || text == "" {
		return
	}
	if collect, ok := ctx.Value(warningsKey{}).(func(string)); ok {
		collect(text)
	} else {
		logging.For(ctx, h.log).Debug("warning from Kubernetes", "text", text)
	}
}
