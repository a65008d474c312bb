// Package records keeps Helm's records of a release, the Secrets that Helm's
// own storage driver reads and writes.
package records

import (
	"context"
	"errors"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// ErrOvertaken is wrapped, in a problem.Conflict, by the error of Check or
// Commit if Helm made a revision meanwhile.
var ErrOvertaken = errors.New("the release was changed with Helm meanwhile")

// Store reads and writes the records in one cluster. It retries by itself.
type Store struct{ Kube *kube.Client }

// Outcome is how a command's steps ended.
type Outcome struct {
	// Failure is nil on success.
	Failure error
	// Wrote is Result.wrote.
	Wrote bool
	// HookRuns are the command's own runs.
	HookRuns []*flotillav1.HookRun
}

// Committed is what Commit did, for the command's Result.
type Committed struct {
	UID        string
	AllRemoved bool
	Warnings   []string
}

// Check verifies HelmRecords.expect_newest, and that a required record fits. It
// does nothing if cmd.Helm is unset.
func (s Store) Check(ctx context.Context, cmd *modulev1.Command) error { return errors.ErrUnsupported }

// Commit leaves the records as cmd.Helm says for the outcome, and does nothing
// if that is unset. It may be repeated.
func (s Store) Commit(ctx context.Context, cmd *modulev1.Command, outcome Outcome) (Committed, error) {
	return Committed{}, errors.ErrUnsupported
}
