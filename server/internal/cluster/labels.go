package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// LabelsIn returns a way to read the labels of a store's clusters, which fails
// with problem.ClusterNotFound.
func LabelsIn(s *store.Store) func(ctx context.Context, name string) (labels.Set, error) {
	records := store.NewTable[*storev1.Cluster](s, "cluster", nil)
	return func(ctx context.Context, name string) (labels.Set, error) {
		entry, err := records.Get(ctx, name)
		return entry.Value.GetSummary().GetLabels(), named(name, err)
	}
}
