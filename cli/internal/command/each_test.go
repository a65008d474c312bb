package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type clusterEntry struct {
	Cluster string
	Error   *struct{ Reason string }
}

// runOn runs a job that needs no server on so many clusters, named from c0000.
func runOn(ctx context.Context, t *testing.T, count int, parallel uint, work func(cluster string) error) (entries []clusterEntry, stderr string, err error) {
	var out, remarks strings.Builder
	a := &app{stdout: &out, stderr: &remarks, format: view.JSON, parallel: parallel}
	chosen := targets{several: true}
	for i := range count {
		chosen.clusters = append(chosen.clusters, fmt.Sprintf("c%04d", i))
	}
	err = a.runJob(ctx, chosen, job{submit: &submitFlags{}, run: func(_ context.Context, a *app, _ *client.Client, release *flotillav1.ReleaseRef) error {
		if err := work(release.GetCluster()); err != nil {
			return err
		}
		return a.printer().Rendered("")
	}})
	check(t, json.Unmarshal([]byte(out.String()), &entries))
	if len(entries) != count {
		t.Fatalf("%d clusters have %d entries", count, len(entries))
	}
	for i, entry := range entries {
		if entry.Cluster != chosen.clusters[i] {
			t.Fatalf("entry %d is of %s", i, entry.Cluster)
		}
	}
	return entries, remarks.String(), err
}

func TestParallelIsUsedAndNotExceeded(t *testing.T) {
	const parallel = 7
	var running atomic.Int32
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	_, _, err := runOn(t.Context(), t, 1000, parallel, func(string) error {
		defer running.Add(-1)
		if n := running.Add(1); n > parallel {
			return fmt.Errorf("%d at once", n)
		} else if n == parallel {
			fill()
		}
		<-full
		return nil
	})
	check(t, err)
}

func TestAFailureOutranksWhatIsIncomplete(t *testing.T) {
	errs := map[string]error{"c0001": incomplete("gone quiet")}
	work := func(cluster string) error { return errs[cluster] }
	if _, _, err := runOn(t.Context(), t, 3, 0, work); !errors.As(err, new(incomplete)) {
		t.Errorf("an incomplete cluster ends the command with %v", err)
	}
	errs["c0000"] = errors.New("broken")
	entries, _, err := runOn(t.Context(), t, 3, 1, work)
	if fmt.Sprint(err) != "failed on c0000 (1 succeeded, 1 incomplete, 1 failed)" || errors.As(err, new(incomplete)) {
		t.Errorf("a failed cluster ends the command with %v", err)
	}
	if entries[0].Error == nil || entries[1].Error == nil || entries[2].Error != nil {
		t.Errorf("the entries are %+v", entries)
	}
}

func TestNothingBeginsAfterAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	entries, stderr, err := runOn(ctx, t, 3, 1, func(string) error {
		interrupt()
		return nil
	})
	if fmt.Sprint(err) != "Interrupted: 1 succeeded, 2 not begun." || !strings.Contains(stderr, "left as they were: c0001, c0002\n") {
		t.Errorf("got %v after\n%s", err, stderr)
	}
	if entries[2].Error == nil || entries[2].Error.Reason != "REASON_CANCELLED" {
		t.Errorf("a cluster that was not begun has the entry %+v", entries[2])
	}
}
