// Package drivertest is the conformance suite that every storage driver passes.
package drivertest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Records checks a record driver. open returns an empty one each time.
func Records(t *testing.T, open func(*testing.T) driver.Records) {
	for name, test := range map[string]func(*testing.T, driver.Records){
		"life cycle":       lifeCycle,
		"fresh versions":   freshVersions,
		"values":           values,
		"kinds":            kinds,
		"queries":          queries,
		"odd keys":         oddKeys,
		"index follows":    indexFollows,
		"one creator wins": oneCreatorWins,
		"no lost update":   noLostUpdate,
		"no torn read":     noTornRead,
		"long list":        longList,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func expect(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got error %v, want %v", what, got, want)
	}
}

func create(t *testing.T, d driver.Records, kind string, record driver.Record) driver.Record {
	t.Helper()
	var err error
	record.Version, err = d.Create(t.Context(), kind, record)
	expect(t, "create", err, nil)
	return record
}

func expectRecord(t *testing.T, d driver.Records, kind string, want driver.Record) {
	t.Helper()
	got, err := d.Get(t.Context(), kind, want.Key)
	expect(t, "get", err, nil)
	if got.Key != want.Key || got.Version != want.Version || got.Index != want.Index || !bytes.Equal(got.Value, want.Value) {
		t.Fatalf("got %.60q at %s with %q and %.60q, want %s with %q and %.60q",
			got.Key, got.Version, got.Index, got.Value, want.Version, want.Index, want.Value)
	}
}

func lifeCycle(t *testing.T, d driver.Records) {
	ctx := t.Context()
	_, err := d.Get(ctx, "k", "a")
	expect(t, "get before create", err, driver.ErrNotFound)

	first := create(t, d, "k", driver.Record{Key: "a", Index: driver.Index{Cluster: "c", Namespace: "n", State: "s"}, Value: []byte("1")})
	_, err = d.Create(ctx, "k", driver.Record{Key: "a"})
	expect(t, "second create", err, driver.ErrExists)
	expectRecord(t, d, "k", first)

	second := driver.Record{Key: "a", Version: first.Version, Value: []byte("2")}
	second.Version, err = d.Swap(ctx, "k", second)
	expect(t, "swap", err, nil)
	for _, stale := range []driver.Version{first.Version, ""} {
		_, err = d.Swap(ctx, "k", driver.Record{Key: "a", Version: stale})
		expect(t, "stale swap", err, driver.ErrConflict)
		expect(t, "stale delete", d.Delete(ctx, "k", "a", stale), driver.ErrConflict)
	}
	expectRecord(t, d, "k", second)

	expect(t, "delete", d.Delete(ctx, "k", "a", second.Version), nil)
	expect(t, "second delete", d.Delete(ctx, "k", "a", second.Version), driver.ErrNotFound)
	_, err = d.Swap(ctx, "k", second)
	expect(t, "swap after delete", err, driver.ErrNotFound)
}

func freshVersions(t *testing.T, d driver.Records) {
	seen := []driver.Version{""}
	for i := range 3 {
		record := create(t, d, "k", driver.Record{Key: "a"})
		record.Value = []byte{byte(i)}
		swapped, err := d.Swap(t.Context(), "k", record)
		expect(t, "swap", err, nil)
		for _, version := range []driver.Version{record.Version, swapped} {
			if slices.Contains(seen, version) {
				t.Fatalf("version %q is empty or was used before", version)
			}
			seen = append(seen, version)
		}
		expect(t, "delete", d.Delete(t.Context(), "k", "a", swapped), nil)
	}
}

// sizes includes one above what a Kubernetes object, or etcd, holds.
func sizes() []int { return []int{0, 1, 5000, 1<<21 + 1} }

func random(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func values(t *testing.T, d driver.Records) {
	for _, size := range sizes() {
		expectRecord(t, d, "k", create(t, d, "k", driver.Record{Key: strconv.Itoa(size), Value: random(size)}))
	}
}

func kinds(t *testing.T, d driver.Records) {
	expectKinds := func(want ...string) {
		t.Helper()
		if got, err := d.Kinds(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got kinds %q, %v, want %q", got, err, want)
		}
	}
	expectKinds()
	two := create(t, d, "two", driver.Record{Key: "a", Value: []byte("2")})
	one := create(t, d, "one", driver.Record{Key: "a", Value: []byte("1")})
	create(t, d, "one", driver.Record{Key: "b"})
	expectKinds("one", "two")
	expect(t, "delete", d.Delete(t.Context(), "two", "a", two.Version), nil)
	expectRecord(t, d, "one", one)
	expectKinds("one")
}

func oneCreatorWins(t *testing.T, d driver.Records) {
	var wins atomic.Int32
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			if _, err := d.Create(t.Context(), "k", driver.Record{Key: "a"}); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, driver.ErrExists) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if wins.Load() != 1 {
		t.Fatalf("%d creates of one key succeeded", wins.Load())
	}
}

func noLostUpdate(t *testing.T, d driver.Records) {
	const writers, each = 6, 4
	create(t, d, "k", driver.Record{Key: "a"})
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for done := 0; done < each; {
				record, err := d.Get(t.Context(), "k", "a")
				if err == nil {
					record.Value = fmt.Appendf(nil, "%sx", record.Value)
					_, err = d.Swap(t.Context(), "k", record)
				}
				if err == nil {
					done++
				} else if !errors.Is(err, driver.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	if record, err := d.Get(t.Context(), "k", "a"); err != nil || len(record.Value) != writers*each {
		t.Fatalf("%d of %d updates remain: %v", len(record.Value), writers*each, err)
	}
}
