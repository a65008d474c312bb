package drivertest

import (
	"slices"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

func expectList(t *testing.T, d driver.Records, query driver.Query, want ...string) {
	t.Helper()
	records, err := d.List(t.Context(), "k", query)
	expect(t, "list", err, nil)
	var got []string
	for _, record := range records {
		expectRecord(t, d, "k", record)
		got = append(got, record.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%#v lists %q, want %q", query, got, want)
	}
}

func queries(t *testing.T, d driver.Records) {
	type index = driver.Index
	for key, fields := range map[string]index{
		"a/1": {Cluster: "a", Namespace: "x", State: "busy"},
		"a/2": {Cluster: "a", Namespace: "y"},
		"a/3": {Cluster: "a", Namespace: "x"},
		"ab":  {},
		"b/1": {Cluster: "b", Namespace: "x", State: "busy"},
	} {
		create(t, d, "k", driver.Record{Key: key, Index: fields, Value: []byte(key)})
		create(t, d, "other", driver.Record{Key: key + "0", Index: fields})
	}
	expectList(t, d, driver.Query{}, "a/1", "a/2", "a/3", "ab", "b/1")
	expectList(t, d, driver.Query{Limit: 2}, "a/1", "a/2")
	expectList(t, d, driver.Query{After: "a/2", Limit: 2}, "a/3", "ab")
	expectList(t, d, driver.Query{After: "b/1"})
	expectList(t, d, driver.Query{Prefix: "a/"}, "a/1", "a/2", "a/3")
	expectList(t, d, driver.Query{Prefix: "ab"}, "ab")
	expectList(t, d, driver.Query{Prefix: "a/", After: "a/1"}, "a/2", "a/3")
	expectList(t, d, driver.Query{Prefix: "b", After: "a/1"}, "b/1")
	expectList(t, d, driver.Query{Index: index{Cluster: "a"}}, "a/1", "a/2", "a/3")
	expectList(t, d, driver.Query{Index: index{Cluster: "c"}})
	expectList(t, d, driver.Query{Index: index{Namespace: "x"}, After: "a/1", Limit: 2}, "a/3", "b/1")
	expectList(t, d, driver.Query{Index: index{State: "busy"}}, "a/1", "b/1")
	expectList(t, d, driver.Query{Index: index{Cluster: "a", Namespace: "x"}}, "a/1", "a/3")
	expectList(t, d, driver.Query{Index: index{Cluster: "a", State: "busy"}}, "a/1")
}

func oddKeys(t *testing.T, d driver.Records) {
	keys := []string{"%", "'; --", "1", "1.0", "A", "_", "a", "a\x00b", "a b", "a/../b", strings.Repeat("z", 1024), "é", "\xff", "\xff\xff"}
	for _, key := range slices.Backward(keys) {
		create(t, d, "k", driver.Record{Key: key, Index: driver.Index{State: "it's %"}})
	}
	expectList(t, d, driver.Query{Index: driver.Index{State: "it's %"}}, keys...)
	expectList(t, d, driver.Query{Prefix: "%"}, "%")
	expectList(t, d, driver.Query{Prefix: "_"}, "_")
	expectList(t, d, driver.Query{Prefix: "A"}, "A")
	expectList(t, d, driver.Query{Prefix: "a\x00"}, "a\x00b")
	expectList(t, d, driver.Query{Prefix: "\xff"}, "\xff", "\xff\xff")
	for i, key := range keys[:len(keys)-1] {
		expectList(t, d, driver.Query{After: key, Limit: 1}, keys[i+1])
	}
}

func indexFollows(t *testing.T, d driver.Records) {
	record := create(t, d, "k", driver.Record{Key: "a", Index: driver.Index{State: "busy"}})
	record.Index.State = "idle"
	_, err := d.Swap(t.Context(), "k", record)
	expect(t, "swap", err, nil)
	expectList(t, d, driver.Query{Index: driver.Index{State: "busy"}})
	expectList(t, d, driver.Query{Index: driver.Index{State: "idle"}}, "a")
}
