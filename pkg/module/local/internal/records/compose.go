package records

import (
	"context"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// compose returns the Secret of the command's revision as it is to be written,
// or nil if there is nothing to write.
func (s Store) compose(ctx context.Context, cmd *modulev1.Command, outcome Outcome, exists bool) (secret *corev1.Secret, err error) {
	secret = newSecret(cmd)
	if exists {
		if secret, err = s.get(ctx, cmd.GetRelease(), cmd.GetRevision().GetNumber()); err != nil {
			return nil, err
		}
	}
	old := secret.Data[dataKey]
	existedBefore := exists && cmd.GetRevision().GetNumber() <= cmd.GetHelm().GetExpectNewest()
	if outcome.Failure != nil {
		maker := cmd.GetRevision().GetOperationId()
		switch {
		case existedBefore:
			if data, err := helmrecord.SetHookRuns(old, outcome.HookRuns); err == nil && len(data) <= helmrecord.MaxBytes {
				fill(secret, data, helmrecord.ParseStatus(secret.Labels[statusLabel]))
			}
			return secret, nil
		case !outcome.Wrote, maker != "" && maker != cmd.GetOperationId():
			// A failed test or uninstall doesn't make its revision a failed one.
			return nil, nil
		}
	}

	revision := ended(cmd.GetRevision(), outcome)
	data, same, err := helmrecord.Restate(old, revision)
	if err != nil || !same {
		if data, err = helmrecord.Finish(cmd.GetHelm().GetWrite(), revision); err != nil {
			return nil, kube.Problem(err, "writing Secret %s/%s", secret.Namespace, secret.Name)
		}
	}
	fill(secret, data, revision.GetStatus())
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, operationAnnotation, markOf(cmd))
	return secret, nil
}

// ended returns the revision as the outcome leaves it.
func ended(revision *flotillav1.Revision, outcome Outcome) *flotillav1.Revision {
	if outcome.Failure != nil {
		revision = helmrecord.Failed(revision, outcome.Failure.Error())
	} else {
		revision = proto.CloneOf(revision)
	}
	// A pending record would lock Helm out.
	if helmrecord.Pending(revision.GetStatus()) {
		revision.Status = flotillav1.Status_STATUS_FAILED
	}
	revision.HookRuns = helmrecord.MergeRuns(revision.GetHookRuns(), outcome.HookRuns)
	return revision
}
