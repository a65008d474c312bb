package survey

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// breaking is a simulated cluster whose watches end after the given times, in turn.
type breaking struct {
	module.Reader
	lives  []time.Duration
	stop   func()
	ended  time.Time
	pauses []time.Duration
}

func (c *breaking) WatchMarks(context.Context, *modulev1.MarksRequest, func(*modulev1.Marks)) error {
	c.pauses = append(c.pauses, time.Since(c.ended))
	time.Sleep(c.lives[0])
	if c.lives, c.ended = c.lives[1:], time.Now(); len(c.lives) == 0 {
		c.stop()
	}
	return errors.New("broken")
}

func TestAWatchThatLastedIsBegunAgainSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		cluster := &breaking{lives: []time.Duration{0, 0, 0, time.Hour, 0}, stop: stop, ended: time.Now()}
		FollowMarks(ctx, cluster, &modulev1.MarksRequest{}, nil, hclog.NewNullLogger())
		if got, want := fmt.Sprint(cluster.pauses), "[0s 500ms 1s 2s 500ms]"; got != want {
			t.Errorf("the pauses are %s, want %s", got, want)
		}
	})
}
