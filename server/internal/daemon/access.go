package daemon

import (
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

	return access.NewGuard(access.Parts{Users: d.users, Bindings: access.NewBindings(d.store), Labels: cluster.LabelsIn(d.store), Audit: d.audit})
}

// serveAccess registers the services that say who may do what, and who did.
func (d *daemon) serveAccess(guard *access.Guard) {
	flotillav1.RegisterTokenServiceServer(d.grpc, &api.Tokens{Tokens: d.users.Tokens})
	flotillav1.RegisterIdentityServiceServer(d.grpc, &api.Identity{Certificates: d.certificates})
	flotillav1.RegisterAccessServiceServer(d.grpc, &api.Access{Guard: guard, Bindings: access.NewBindings(d.store)})
	flotillav1.RegisterAuditServiceServer(d.grpc, &api.Audit{Log: d.audit})
}

func (d *daemon) certificates() ([]*flotillav1.Certificate, error) {
	return d.users.Certificates(d.secure)
}
