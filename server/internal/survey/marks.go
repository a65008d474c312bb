package survey

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// A watch that ends is begun again after these pauses.
const (
	firstWatchRetry = 500 * time.Millisecond
	lastWatchRetry  = time.Minute
)

// FollowMarks watches a cluster's marks until ctx ends, whatever ends a watch before that.
func FollowMarks(ctx context.Context, cluster module.Reader, req *modulev1.MarksRequest, receive func(*modulev1.Marks), log hclog.Logger) {
	for pause := firstWatchRetry; ctx.Err() == nil; pause = min(2*pause, lastWatchRetry) {
		began := time.Now()
		err := cluster.WatchMarks(ctx, req, receive)
		log.Debug("watching a cluster's releases ended", "drift", req.GetDrift(), "error", err)
		// A session lasts for months, and its earlier troubles say nothing of this one.
		if time.Since(began) > lastWatchRetry {
			pause = firstWatchRetry
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}
