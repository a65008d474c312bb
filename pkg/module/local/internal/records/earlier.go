package records

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// backfill creates those of HelmRecords.earlier that are missing. It follows the
// command's own record, so that Helm never takes one of them for the newest.
func (s Store) backfill(ctx context.Context, cmd *modulev1.Command, infos []*modulev1.HelmRecordInfo) error {
	return parallel.Join(parallel.Each(concurrency, cmd.GetHelm().GetEarlier(), func(earlier *modulev1.EarlierRecord) error {
		revision := earlier.GetRevision()
		if find(infos, revision.GetNumber()) != nil || revision.GetNumber() >= cmd.GetRevision().GetNumber() {
			return nil
		}
		data, err := helmrecord.Finish(earlier.GetRecord(), revision)
		if err != nil || len(data) > helmrecord.MaxBytes {
			return err
		}
		secret := newSecret(&modulev1.Command{Release: cmd.GetRelease(), Revision: revision})
		fill(secret, data, revision.GetStatus())
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, operationAnnotation, markOf(cmd))
		_, err = s.put(ctx, secret)
		return err
	})...)
}

// backfilled reports whether an attempt at the command made an earlier record.
func backfilled(cmd *modulev1.Command, info *modulev1.HelmRecordInfo) bool {
	return info.GetOperationId() == markOf(cmd) && slices.ContainsFunc(cmd.GetHelm().GetEarlier(), func(earlier *modulev1.EarlierRecord) bool {
		return earlier.GetRevision().GetNumber() == info.GetRevision()
	})
}
