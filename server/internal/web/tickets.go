package web

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/web/session"
)

// Tickets is the DashboardService.
type Tickets struct {
	flotillav1.UnimplementedDashboardServiceServer
	// Store is nil if the dashboard is off.
	Store *session.Store
}

// CreateTicket implements flotillav1.DashboardServiceServer.
func (t *Tickets) CreateTicket(ctx context.Context, _ *flotillav1.CreateTicketRequest) (*flotillav1.CreateTicketResponse, error) {
	if t.Store == nil {
		return nil, problem.New(problem.NotFound, "this server has no dashboard: start it without --dashboard=false")
	}
	user := auth.CallingUser(ctx)
	ticket, expires, err := t.Store.Put(ctx, user.Name, auth.ProofOf(ctx), user.Expires)
	// A browser sends a fragment to no server, so no log on the way has it.
	return &flotillav1.CreateTicketResponse{Path: "/signin#" + ticket, Expires: timestamppb.New(expires)}, err
}
