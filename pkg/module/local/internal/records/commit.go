package records

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// rounds bounds how often a commit begins again because a record changed under it.
	rounds      = 5
	concurrency = 8
)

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

// Commit leaves the records as cmd.Helm says for the outcome, and does nothing
// if that is unset. It may be repeated.
func (s Store) Commit(ctx context.Context, cmd *modulev1.Command, outcome Outcome) (done Committed, err error) {
	if cmd.GetHelm() == nil || outcome.Failure != nil && !outcome.Wrote && len(outcome.HookRuns) == 0 {
		return Committed{}, nil
	}
	for range rounds {
		// These also follow a write of our own whose answer was lost.
		if done, err = s.commit(ctx, cmd, outcome); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) {
			break
		}
	}
	// The revision's own record has told Helm how it ended. To fail now would make
	// the history say otherwise.
	if err != nil && done.UID != "" && cmd.GetHelm().GetWrite() != nil && !parallel.Interrupted(err) {
		done.Warnings = append(done.Warnings, fmt.Sprintf("Helm's older records of the release are left for the next revision to bring up to date: %v", err))
		return done, nil
	}
	return done, err
}

// commit writes the command's record before it touches the others: creating it
// is what takes the number, and at no point does Helm find no deployed revision.
func (s Store) commit(ctx context.Context, cmd *modulev1.Command, outcome Outcome) (Committed, error) {
	infos, err := s.listAsExpected(ctx, cmd)
	if err != nil {
		return Committed{}, err
	}
	helm, number, succeeded := cmd.GetHelm(), cmd.GetRevision().GetNumber(), outcome.Failure == nil
	if helm.GetWrite() == nil {
		if !succeeded {
			return Committed{}, nil
		}
		done := Committed{AllRemoved: len(helm.GetKeep()) == 0}
		if slices.Contains(helm.GetKeep(), number) {
			done.UID = find(infos, number).GetUid()
		}
		return done, s.tidy(ctx, cmd.GetRelease(), infos, helm.GetKeep(), nil)
	}

	secret, err := s.compose(ctx, cmd, outcome, find(infos, number) != nil)
	if err != nil || secret == nil {
		return Committed{}, err
	}
	if len(secret.Data[dataKey]) > helmrecord.MaxBytes {
		return s.goWithout(ctx, cmd, infos, errTooLarge(cmd))
	}
	uid, err := s.put(ctx, secret)
	if secret.ResourceVersion == "" && (apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)) {
		return s.goWithout(ctx, cmd, infos, problem.New(problem.Conflict,
			"Helm's record of release %s can't be written, as namespace %s is missing or being deleted", cmd.GetRelease().GetName(), secret.Namespace))
	}
	if err != nil || !succeeded && !outcome.Wrote {
		return Committed{UID: uid}, err
	}
	if err := s.backfill(ctx, cmd, infos); err != nil {
		return Committed{UID: uid}, err
	}
	others := slices.DeleteFunc(infos, func(info *modulev1.HelmRecordInfo) bool { return info.GetRevision() == number })
	status := cmd.GetRevision().GetStatus()
	supersedes := succeeded && (status == flotillav1.Status_STATUS_DEPLOYED || status == flotillav1.Status_STATUS_UNINSTALLED)
	return Committed{UID: uid}, s.tidy(ctx, cmd.GetRelease(), others, helm.GetKeep(), func(info *modulev1.HelmRecordInfo) bool {
		return supersedes && (info.GetRevision() == helm.GetReplaces() || helmrecord.ParseStatus(info.GetStatus()) == flotillav1.Status_STATUS_DEPLOYED)
	})
}

// goWithout removes all records, as Helm would take an older one for the present.
func (s Store) goWithout(ctx context.Context, cmd *modulev1.Command, infos []*modulev1.HelmRecordInfo, cause error) (Committed, error) {
	if cmd.GetHelm().GetRequired() {
		return Committed{}, cause
	}
	if err := s.tidy(ctx, cmd.GetRelease(), infos, nil, nil); err != nil {
		return Committed{}, err
	}
	return Committed{AllRemoved: true, Warnings: []string{fmt.Sprintf("%v: Helm will not see the release, and Flotilla keeps its history", cause)}}, nil
}

// tidy removes the records that are not to be kept, and may supersede the rest.
func (s Store) tidy(ctx context.Context, release *flotillav1.ReleaseRef, infos []*modulev1.HelmRecordInfo, keep []int32, superseded func(*modulev1.HelmRecordInfo) bool) error {
	one := func(info *modulev1.HelmRecordInfo) error {
		switch {
		case !slices.Contains(keep, info.GetRevision()):
			return s.remove(ctx, release, info)
		case superseded != nil && superseded(info):
			return s.supersede(ctx, release, info.GetRevision())
		default:
			return nil
		}
	}
	if errs := parallel.Each(concurrency, infos, one); len(errs) > 0 {
		return errs[0]
	}
	return nil
}

// supersede leaves the record's mark as it is. It removes a record that has no
// room for the longer word, and changes only the label of one that is damaged.
func (s Store) supersede(ctx context.Context, release *flotillav1.ReleaseRef, revision int32) error {
	secret, err := s.get(ctx, release, revision)
	if err != nil {
		return err
	}
	data, err := helmrecord.Restatus(secret.Data[dataKey], flotillav1.Status_STATUS_SUPERSEDED)
	if err != nil {
		data = secret.Data[dataKey]
	}
	if len(data) > helmrecord.MaxBytes {
		return s.remove(ctx, release, &modulev1.HelmRecordInfo{Revision: revision, Uid: string(secret.UID)})
	}
	fill(secret, data, flotillav1.Status_STATUS_SUPERSEDED)
	_, err = s.put(ctx, secret)
	return err
}
