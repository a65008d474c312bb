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
	return survey.Take(kube.WithPatience(ctx, readPatience), m.kube, req, events)
}
