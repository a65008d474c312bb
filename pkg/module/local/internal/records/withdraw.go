package records

import (
	"context"
	"time"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const withdrawalTimeout = 5 * time.Second

// Withdraw removes the command's record if newer work has uninstalled the release.
// Such a record was created after that, by a request that was held up, and would
// pass for a release of Helm's. It needs the Claim, and outlasts ctx by a moment.
func (s Store) Withdraw(ctx context.Context, cmd *modulev1.Command) error {
	number := cmd.GetRevision().GetNumber()
	if cmd.GetHelm().GetWrite() == nil || number <= cmd.GetHelm().GetExpectNewest() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawalTimeout)
	defer cancel()
	if err := s.Claim.Verify(ctx); s.Claim.Lost() == nil {
		return err
	}
	// Only a command that wrote and has ended says which revision the release is at.
	if now := s.Claim.Latest(); !now.GetResult().GetWrote() || now.GetRevision() >= number {
		return nil
	}
	infos, err := s.List(ctx, cmd.GetRelease())
	own := find(infos, number)
	// An uninstall that keeps the history leaves these statuses.
	status := helmrecord.ParseStatus(own.GetStatus())
	if !wroteIt(cmd, own) || status == flotillav1.Status_STATUS_SUPERSEDED || status == flotillav1.Status_STATUS_UNINSTALLED {
		return err
	}
	return s.remove(ctx, cmd.GetRelease(), own)
}
