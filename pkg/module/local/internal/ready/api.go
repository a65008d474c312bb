package ready

import (
	"context"
	"errors"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// Ready waits until the targets are ready. With jobs, Jobs must also complete.
func (w Waiter) Ready(ctx context.Context, targets []Target, jobs bool) error {
	return errors.ErrUnsupported
}

// Hook waits until a Job or Pod has finished; any other kind succeeds at once.
// With follow, it streams the containers' output meanwhile. The phase is
// SUCCEEDED, and the error nil; FAILED, also on a timeout; UNKNOWN if the object
// vanished; or RUNNING if the wait could not go on.
func (w Waiter) Hook(ctx context.Context, target Target, follow bool) (flotillav1.HookPhase, error) {
	return 0, errors.ErrUnsupported
}

// Logs sends the output so far of a Pod, or of a Job's Pods. What it can't read
// becomes a warning event.
func (w Waiter) Logs(ctx context.Context, target Target) {}

// Established waits until the named CRDs are established, and returns a
// discovery that has every version they serve.
func (w Waiter) Established(ctx context.Context, names []string) (*kube.Discovery, error) {
	return nil, errors.ErrUnsupported
}

// Gone waits until the targets no longer exist.
func (w Waiter) Gone(ctx context.Context, targets []Target) error { return errors.ErrUnsupported }
