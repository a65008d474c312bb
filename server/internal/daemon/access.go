package daemon

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/api"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
)

// startAccess starts the audit log, which stops after all that writes to it, and
// returns the guard of the RPCs.
func (d *daemon) startAccess() *access.Guard {
	d.audit = audit.Start(d.store, d.settings.AuditRetention, d.log.Named("audit"))
	d.onStop(d.audit.Stop)

	ctx, stop := context.WithCancel(context.Background())
	var tidying sync.WaitGroup
	tidying.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := access.NewUploads(d.store).Tidy(ctx); err != nil && ctx.Err() == nil {
				d.log.Warn("removing the receipts of old uploads failed", "error", err)
			}
		}, 24*time.Hour)
	})
	d.onStop(func(context.Context) {
		stop()
		tidying.Wait()
	})
	return access.NewGuard(access.Parts{Users: d.users, Bindings: access.NewBindings(d.store), Labels: cluster.LabelsIn(d.store), Audit: d.audit})
}

func (d *daemon) serveAccess(guard *access.Guard) {
	flotillav1.RegisterAccessServiceServer(d.grpc, &api.Access{Guard: guard, Bindings: access.NewBindings(d.store)})
	flotillav1.RegisterAuditServiceServer(d.grpc, &api.Audit{Log: d.audit})
}
