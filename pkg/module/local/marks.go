package local

import (
	"context"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/marks"
)

// WatchMarks sends the complete marks, and then those that change, until ctx
// ends or the watch fails. After a gap in the watch it sends them all again.
func (m *Module) WatchMarks(ctx context.Context, req *modulev1.MarksRequest, send func(*modulev1.Marks)) error {
	if namespace := req.GetNamespace(); namespace != "" {
		if err := m.scope.Namespace(namespace, "namespace "+namespace); err != nil {
			return err
		}
	}
	if req.GetDrift() {
		return m.sweeper.Watch(ctx, req.GetNamespace(), send)
	}
	return marks.Watcher{Journals: m.journals, Scope: m.scope, Log: m.log}.Watch(ctx, req.GetNamespace(), send)
}
