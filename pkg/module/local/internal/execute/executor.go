// Package execute carries out the steps of a command.
package execute

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// Executor makes attempts at commands in one cluster.
type Executor struct {
	Kube        *kube.Client
	Journals    journal.Store
	Log         hclog.Logger
	Concurrency int
}

// Run makes one attempt at a command.
func (x *Executor) Run(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error) {
	return nil, errors.ErrUnsupported
}

// Remove is Run for an uninstall.
func (x *Executor) Remove(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error) {
	return nil, errors.ErrUnsupported
}

// DryRun says what a command would do.
func (x *Executor) DryRun(context.Context, *modulev1.Command) (*modulev1.Result, error) {
	return nil, errors.ErrUnsupported
}
