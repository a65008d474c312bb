package kube

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	metadataPage = 2000
	// valuePage keeps a selector of names within the 8 KiB that proxies allow a URL.
	valuePage = 128
)

// List orders and cuts the selected records by their metadata, as the API server
// sorts only by name, and then reads the values of those that it returns.
func (r records) List(ctx context.Context, kind string, query driver.Query) ([]driver.Record, error) {
	keys, err := r.keys(ctx, kind, query)
	var found []driver.Record
	// A record may have gone or changed since; then the next takes its place.
	for err == nil && len(keys) > 0 && (query.Limit <= 0 || len(found) < query.Limit) {
		n := min(len(keys), valuePage)
		if query.Limit > 0 {
			n = min(n, query.Limit-len(found))
		}
		var page []driver.Record
		page, err = r.values(ctx, kind, query.Index, keys[:n])
		found, keys = append(found, page...), keys[n:]
	}
	if err != nil {
		return nil, r.explain(err)
	}
	return found, nil
}

// keys returns all that the query selects, whatever its limit, sorted.
func (r records) keys(ctx context.Context, kind string, query driver.Query) (keys []string, err error) {
	err = r.eachMetadata(ctx, r.selector(kind, query.Index).String(), func(object metav1.Object) error {
		h, err := headOf(object)
		if err == nil && h.key > query.After && strings.HasPrefix(h.key, query.Prefix) {
			keys = append(keys, h.key)
		}
		return err
	})
	slices.Sort(keys)
	return keys, err
}

func (r records) values(ctx context.Context, kind string, index driver.Index, keys []string) ([]driver.Record, error) {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = r.name(kind, key)
	}
	list, err := r.objects.List(ctx, metav1.ListOptions{LabelSelector: r.selector(kind, index).String() + "," + labelID + " in (" + strings.Join(names, ",") + ")"})
	if err != nil {
		return nil, err
	}
	var found []driver.Record
	for i := range list.Items {
		record, err := r.read(ctx, &list.Items[i])
		if err != nil && !errors.Is(err, driver.ErrNotFound) {
			return nil, err
		}
		if err == nil && index.Selects(record.Index) {
			found = append(found, record)
		}
	}
	slices.SortFunc(found, func(a, b driver.Record) int { return strings.Compare(a.Key, b.Key) })
	return found, nil
}

func (r records) Kinds(ctx context.Context) ([]string, error) {
	kinds := map[string]bool{}
	err := r.eachMetadata(ctx, labelType+"="+r.class, func(object metav1.Object) error {
		h, err := headOf(object)
		kinds[h.kind] = true
		return err
	})
	return slices.Sorted(maps.Keys(kinds)), r.explain(err)
}

func (db *DB) eachMetadata(ctx context.Context, selector string, visit func(metav1.Object) error) error {
	for options := (metav1.ListOptions{LabelSelector: selector, Limit: metadataPage}); ; {
		list, err := db.metadata.List(ctx, options)
		if err != nil {
			return err
		}
		for i := range list.Items {
			if err := visit(&list.Items[i]); err != nil {
				return err
			}
		}
		if options.Continue = list.Continue; options.Continue == "" {
			return nil
		}
	}
}
