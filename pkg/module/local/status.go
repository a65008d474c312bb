package local

import (
	"context"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/survey"
)

// Status reads the live state of objects, and of the Pods that the workloads
// among them select. An object that can't be read has an unknown health.
func (m *Module) Status(ctx context.Context, req *modulev1.StatusRequest, events module.Events) (*modulev1.StatusResult, error) {
	ctx, err := m.scope.Status(kube.WithPatience(ctx, readPatience), req)
	if err != nil {
		return nil, err
	}
	return survey.Take(ctx, m.kube, req, events)
}
