package drivertest

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// noTornRead swaps a value that some backends must split, under a reader's eyes.
func noTornRead(t *testing.T, d driver.Records) {
	const size, swaps = 1<<20 + 1, 2
	record := create(t, d, "k", driver.Record{Key: "a", Value: make([]byte, size)})
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i := 1; i <= swaps; i++ {
			var err error
			record.Value = bytes.Repeat([]byte{byte(i)}, size)
			if record.Version, err = d.Swap(t.Context(), "k", record); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for seen := byte(0); seen < swaps && !t.Failed(); {
		got, err := d.List(t.Context(), "k", driver.Query{})
		expect(t, "list", err, nil)
		if len(got) != 1 || len(got[0].Value) != size || got[0].Value[0] < seen || bytes.Count(got[0].Value, got[0].Value[:1]) != size {
			t.Fatalf("after write %d, a list is neither that nor a later one", seen)
		}
		seen = got[0].Value[0]
	}
}

// longList has more records than a backend is likely to fetch at once.
func longList(t *testing.T, d driver.Records) {
	var want, got []string
	for i := range 140 {
		want = append(want, create(t, d, "k", driver.Record{Key: fmt.Sprintf("%03d", i)}).Key)
	}
	for _, query := range []driver.Query{{Limit: 135}, {After: "134", Limit: 135}} {
		page, err := d.List(t.Context(), "k", query)
		expect(t, "list", err, nil)
		for _, record := range page {
			got = append(got, record.Key)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("two pages hold %q", got)
	}
}
