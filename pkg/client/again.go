package client

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// askAgain repeats a harmless call whose connection broke under it: behind a load
// balancer, the next one leads to another replica. A server that was never
// reached is not tried again.
func askAgain(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	var reached peer.Peer
	err := invoke(ctx, method, request, response, conn, append(slices.Clip(options), grpc.Peer(&reached))...)
	for pause := firstRetry; reached.Addr != nil && harmless(path.Base(method)) && broke(err) && pause < lastRetry/2; pause *= 2 {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
		err = invoke(ctx, method, request, response, conn, options...)
	}
	return err
}

// harmless reports whether a call changes nothing, or only saves one more plan.
func harmless(call string) bool {
	return slices.ContainsFunc([]string{"Get", "List", "Check", "Preview", "WhoAmI", "CreatePlan"}, func(verb string) bool { return strings.HasPrefix(call, verb) })
}

// broke tells a failure of the connection from an answer, which has a problem as its detail.
func broke(err error) bool {
	s, ok := status.FromError(err)
	return ok && s.Code() == codes.Unavailable && len(s.Details()) == 0
}
