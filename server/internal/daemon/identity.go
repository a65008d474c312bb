package daemon

import (
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/api"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

func (d *daemon) serveIdentity(tokens *auth.Tokens) {
	flotillav1.RegisterTokenServiceServer(d.grpc, &api.Tokens{Tokens: tokens})
}
