package snapshot

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

func TestWhoSharesARead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set Set
		reads := 0
		want := func(ctx context.Context, why string, read int) {
			t.Helper()
			got, err := Share(ctx, "thing", func() (int, error) { reads++; return reads, nil })
			if got != read || err != nil {
				t.Errorf("%s: got read %d, %v; want %d", why, got, err, read)
			}
		}
		in := func(id string) context.Context { return set.Join(t.Context(), id) }
		want(in("a"), "the first", 1)
		want(in("a"), "the same snapshot", 1)
		want(in("b"), "another snapshot", 2)
		want(kube.As(in("a"), kube.Actor{User: "ada"}), "another user", 3)
		want(kube.As(in("a"), kube.Actor{User: "ada", Groups: []string{"ops"}}), "other groups", 4)
		want(in(""), "no snapshot", 5)
		want(in(""), "no snapshot again", 6)
		for i := range maxSnapshots {
			in(fmt.Sprint(i))
		}
		want(in("c"), "one too many", 7)
		want(in("c"), "one too many again", 8)
		time.Sleep(lifetime + time.Nanosecond)
		want(in("a"), "later", 9)
		want(in("a"), "later again", 9)
	})
}

func TestAFailureIsNotShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancelled := new(Set).Join(t.Context(), "a"), errors.New("the first caller gave up")
		go func() {
			_, err := Share(ctx, "thing", func() (int, error) { time.Sleep(time.Second); return 0, cancelled })
			if !errors.Is(err, cancelled) {
				t.Errorf("the first got %v", err)
			}
		}()
		synctest.Wait()
		if got, err := Share(ctx, "thing", func() (int, error) { return 2, nil }); got != 2 || err != nil {
			t.Errorf("the second got %d, %v", got, err)
		}
	})
}
