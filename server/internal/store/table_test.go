package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestTableOutcomes(t *testing.T) {
	table, ctx := notes(inMemory(t)), t.Context()
	want := func(want, got error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	errorOf := func(_ Entry[*wrapperspb.StringValue], err error) error { return err }
	first := must(table.Create(ctx, "a", wrapperspb.String("1")))
	want(ErrExists, errorOf(table.Create(ctx, "a", nil)))
	second := must(table.Swap(ctx, first))
	want(ErrConflict, errorOf(table.Swap(ctx, first)))
	want(ErrConflict, table.Delete(ctx, first))

	refusal := errors.New("refused")
	want(refusal, errorOf(table.Update(ctx, "a", func(v *wrapperspb.StringValue) error {
		v.Value = "2"
		return refusal
	})))
	if same := must(table.Update(ctx, "a", func(*wrapperspb.StringValue) error { return nil })); same.Version != second.Version {
		t.Error("an update that was refused, or changed nothing, was written")
	}
	want(nil, table.Delete(ctx, second))
	want(ErrNotFound, errorOf(table.Get(ctx, "a")))
	want(ErrNotFound, errorOf(table.Swap(ctx, second)))
	for _, key := range []string{"", strings.Repeat("k", maxKeyLength+1)} {
		if _, err := table.Create(ctx, key, nil); !problem.Is(err, problem.Invalid) {
			t.Errorf("a key of %d bytes: %v", len(key), err)
		}
	}
}

func TestConcurrentUpdatesAllCount(t *testing.T) {
	s, _ := onDisk(t)
	table, ctx := NewTable[*wrapperspb.Int32Value](s, "counter", nil), t.Context()
	must(table.Create(ctx, "n", nil))
	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() {
			must(table.Update(ctx, "n", func(n *wrapperspb.Int32Value) error {
				n.Value++
				return nil
			}))
		})
	}
	writers.Wait()
	if got := must(table.Get(ctx, "n")).Value.GetValue(); got != 50 {
		t.Errorf("got %d, want 50", got)
	}
}

func TestPagesGrowWhereEachCostsAsMuchAsAll(t *testing.T) {
	s, ctx, lists := inMemory(t), t.Context(), 0
	const n = 20 * pageSize
	for i := range n {
		must(notes(s).Create(ctx, fmt.Sprintf("%05d", i), wrapperspb.String("")))
	}
	s.longestPage = clusterPage
	s.Measure(func(string, time.Duration, error) { lists++ })
	for limit, want := range map[int][2]int{0: {n, 3}, 1: {1, 1}, 2000: {2000, 3}} {
		seen := 0
		lists = 0
		for entry, err := range notes(s).All(ctx, Query{Limit: limit}) {
			if err != nil || entry.Key != fmt.Sprintf("%05d", seen) {
				t.Fatalf("entry %d is %q: %v", seen, entry.Key, err)
			}
			seen++
		}
		if got := [2]int{seen, lists}; got != want {
			t.Errorf("the limit %d gave %v entries and lists, want %v", limit, got, want)
		}
	}
}

func TestAllPagesAndGoesPastDamage(t *testing.T) {
	s, ctx := inMemory(t), t.Context()
	table := NewTable(s, "note", func(v *wrapperspb.StringValue) Index { return Index{State: v.GetValue()} })
	const n = 3 * pageSize
	for i := range n {
		must(table.Create(ctx, fmt.Sprintf("%04d", i), wrapperspb.String([]string{"even", "odd"}[i%2])))
	}
	// One record's value in another's place is damage too.
	moved := must(s.records.Get(ctx, "note", "0001"))
	moved.Value = must(s.records.Get(ctx, "note", "0003")).Value
	must(s.records.Swap(ctx, "note", moved))

	for query, want := range map[Query][2]int{
		{}:                            {n - 1, 1},
		{Limit: pageSize + 1}:         {pageSize, 1},
		{Index: Index{State: "even"}}: {n / 2, 0},
		{Prefix: "01", After: "0149"}: {50, 0},
	} {
		var got [2]int
		last := ""
		for entry, err := range table.All(ctx, query) {
			if err != nil {
				wantStorage(t, err, `note "0001" is unreadable`)
				got[1]++
			} else if got[0]++; entry.Key <= last {
				t.Fatalf("%s came after %s", entry.Key, last)
			}
			last = max(last, entry.Key)
		}
		if got != want {
			t.Errorf("%+v gave %v entries and errors, want %v", query, got, want)
		}
	}
	_, err := table.List(ctx, Query{})
	wantStorage(t, err, "flotilla-server verify")
}
