package installer

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const pause = 400 * time.Millisecond

// Wait returns once the installation is ready, and the Pods that it replaced
// have gone. An agent is ready when the server has accepted it. If ctx ends
// first, the error is a problem.NotReady that names the cause.
func (i *Installation) Wait(ctx context.Context) error {
	var d *draft
	return i.await(ctx, func(ctx context.Context) (_ string, err error) {
		// Once is enough, and reading it includes the cluster's whole discovery.
		if d == nil {
			if d, err = i.installed(ctx); err != nil {
				return "", err
			}
		}
		if faults, err := i.faults(ctx, d); err != nil || len(faults) > 0 {
			return strings.Join(faults, "\n"), err
		}
		// One that is leaving may still hold the Lease, or take a connection.
		pods, err := i.pods(ctx)
		if n := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) < 0
		}); n >= 0 {
			return "Pod " + pods[n].Name + " is shutting down", nil
		}
		return "", err
	})
}

// await polls until there is no obstacle. It rides out an API server that is away.
func (i *Installation) await(ctx context.Context, look func(context.Context) (obstacle string, err error)) error {
	last := "there was no time to look"
	for {
		obstacle, err := look(ctx)
		switch {
		case ctx.Err() != nil:
			return problem.New(problem.NotReady, "stopped waiting for %s: %s", i, last)
		case problem.Is(err, problem.Unavailable):
			obstacle = err.Error()
		case err != nil || obstacle == "":
			return err
		}
		// Later lines quote logs, which differ every time.
		if head, _, _ := strings.Cut(obstacle, "\n  "); i.options.Progress != nil && !strings.HasPrefix(last, head) {
			i.options.Progress(head)
		}
		last = obstacle
		clock.Sleep(ctx, pause)
	}
}
