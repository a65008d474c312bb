package client

import (
	"context"
	"path"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/flotilla-sh/flotilla/internal/clock"
)

// askAgain repeats a harmless call whose connection broke under it: behind a load
// balancer, the next one leads to another replica. A server that was never
// reached is not tried again. Only two ever get the call, as it may be what
// killed them.
func askAgain(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	servers := 0
	ask := func() error {
		var reached peer.Peer
		err := invoke(ctx, method, request, response, conn, append(slices.Clip(options), grpc.Peer(&reached))...)
		if reached.Addr != nil {
			servers++
		}
		return err
	}
	err := ask()
	for pause := firstRetry; servers == 1 && harmless(path.Base(method)) && broke(err) && pause < lastRetry/2; pause *= 2 {
		if !clock.Sleep(ctx, pause) {
			return err
		}
		err = ask()
	}
	return err
}

// harmless reports whether a call changes nothing, or only saves one more plan.
func harmless(call string) bool {
	return strings.HasPrefix(call, "Get") || strings.HasPrefix(call, "List") ||
		slices.Contains([]string{"CheckAccess", "CheckDrift", "PreviewRelease", "WhoAmI", "CreatePlan"}, call)
}

// broke tells a failure of the connection from an answer, which has a problem as its detail.
func broke(err error) bool {
	s, ok := status.FromError(err)
	return ok && s.Code() == codes.Unavailable && len(s.Details()) == 0
}
