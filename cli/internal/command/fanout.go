package command

import (
	"context"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/pkg/client"
)

// gather makes a read for each input, several at a time so that round trips
// overlap, and joins the results in order.
func gather[Input, Item any](ctx context.Context, inputs []Input, read func(context.Context, Input) ([]Item, error)) ([]Item, error) {
	results := make([][]Item, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, input := range inputs {
		group.Go(func() (err error) {
			results[i], err = read(ctx, input)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(results...), nil
}

// gatherClusters reads from each cluster that the flags choose. If they are
// silent it reads once, with the name "" for the whole fleet.
func gatherClusters[Item any](ctx context.Context, a *app, read func(ctx context.Context, c *client.Client, cluster string) ([]Item, error)) ([]Item, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	clusters, err := a.selected(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(clusters) == 0 {
		clusters = []string{""}
	}
	return gather(ctx, clusters, func(ctx context.Context, cluster string) ([]Item, error) { return read(ctx, c, cluster) })
}

// collect gathers a sequence, or with a limit above 0 at most that much of it.
func collect[Item any](sequence iter.Seq2[Item, error], limit int) ([]Item, error) {
	var items []Item
	for item, err := range sequence {
		if err != nil {
			return nil, err
		}
		if items = append(items, item); len(items) == limit {
			break
		}
	}
	return items, nil
}

// largePage is the most that the server sends at once. Sorting needs every item.
const largePage = 5000
