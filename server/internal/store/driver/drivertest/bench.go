package drivertest

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Benchmark measures an empty driver once it holds a number of 2 KiB records,
// fifty to a cluster.
func Benchmark(b *testing.B, d driver.Records, count int) {
	ctx, value := b.Context(), random(2<<10)
	records := make([]driver.Record, count)
	each := func(b *testing.B, n int, work func(*driver.Record) error) {
		var group errgroup.Group
		group.SetLimit(1000)
		for i := range n {
			group.Go(func() error { return work(&records[i]) })
		}
		if err := group.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	for i := range records {
		cluster := fmt.Sprint("c", i/50)
		records[i] = driver.Record{Key: fmt.Sprint(cluster, " ", i), Index: driver.Index{Cluster: cluster, State: "idle"}, Value: value}
	}
	each(b, count, func(r *driver.Record) (err error) {
		r.Version, err = d.Create(ctx, "k", *r)
		return err
	})
	swap := func(r *driver.Record) (err error) {
		r.Version, err = d.Swap(ctx, "k", *r)
		return err
	}
	list := func(query driver.Query) func(*driver.Record) error {
		return func(*driver.Record) error {
			_, err := d.List(ctx, "k", query)
			return err
		}
	}
	for _, step := range []struct {
		name   string
		atOnce int
		work   func(*driver.Record) error
	}{
		{"get", 1, func(r *driver.Record) error {
			_, err := d.Get(ctx, "k", r.Key)
			return err
		}},
		{"swap", 1, swap},
		{"1000 swaps at once", 1000, swap},
		{"list one cluster", 1, list(driver.Query{Index: driver.Index{Cluster: "c7"}, Limit: 256})},
		{"list a page of 256", 1, list(driver.Query{After: "c1", Limit: 256})},
	} {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				each(b, step.atOnce, step.work)
			}
		})
	}
}
