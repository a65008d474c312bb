package render

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func found(name string) *modulev1.LookupResult {
	return &modulev1.LookupResult{Json: fmt.Appendf(nil, `{"name": %q}`, name)}
}

func TestEachLookupIsMadeOncePerRender(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	s := printing(t, `{{ range list "a" "b" "a" }}{{ (lookup "v1" "Secret" "store" .).name }}{{ end }}`)
	s.wantNotes(t, pool, "")

	var calls atomic.Int32
	s.lookup = func(_ context.Context, r *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
		return found(fmt.Sprint(r.GetName(), calls.Add(1))), nil
	}
	s.wantNotes(t, pool, "a1b2a1")
	s.wantNotes(t, pool, "a3b4a3")

	s.lookup = func(context.Context, *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
		return nil, problem.New(problem.ClusterOffline, "edge has gone")
	}
	_, err := s.render(t.Context(), pool)
	wantProblem(t, err, problem.ClusterOffline, "edge has gone")
}

func TestLimitsOfLookups(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	lookups := func(count int, result *modulev1.LookupResult) error {
		s := printing(t, fmt.Sprintf(`{{ range %d }}{{ $_ := lookup "v1" "Secret" "store" (print .) }}{{ end }}`, count))
		s.lookup = func(context.Context, *modulev1.LookupRequest) (*modulev1.LookupResult, error) { return result, nil }
		_, err := s.render(t.Context(), pool)
		return err
	}
	check(t, lookups(maxLookups, nil))
	wantProblem(t, lookups(maxLookups+1, nil), problem.Limit, "2000 different lookups")
	wantProblem(t, lookups(1, found(strings.Repeat("x", maxLookupBytes))), problem.Limit, "128 MiB")
}

func TestSlowClustersHoldNobodyUp(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	answer := make(chan struct{})
	var calls atomic.Int32
	var waiting []<-chan error
	for i := range int32(cap(pool.places) + 2) {
		s := printing(t, fmt.Sprintf(`%d {{ required "lost" (lookup "v1" "Secret" "store" "a").name }}`, i))
		s.lookup = func(ctx context.Context, _ *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
			calls.Add(1)
			select {
			case <-answer:
			case <-ctx.Done():
			}
			return found("a"), nil
		}
		waiting = append(waiting, s.start(t.Context(), t, pool))
		eventually(t, func() bool { return calls.Load() > i })
	}
	wantWorking(t, pool)

	close(answer)
	for _, ended := range waiting {
		check(t, <-ended)
	}
	if int(calls.Load()) != len(waiting) {
		t.Errorf("%d renders made %d lookups", len(waiting), calls.Load())
	}
}
