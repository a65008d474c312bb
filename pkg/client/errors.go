package client

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// IncompleteError says that Submit or Watch gave up without learning how the
// operation ends. If the server accepted it, it goes on.
type IncompleteError struct {
	// IdempotencyKey is the key that Submit sent. Submitting the same change
	// with it again joins the operation, or starts it if it was never accepted.
	IdempotencyKey string
	// Err is why: the context ended, or the server or the cluster stayed away.
	Err error
}

func (e *IncompleteError) Error() string { return e.Err.Error() }

func (e *IncompleteError) Unwrap() error { return e.Err }

// translator turns the errors of calls into problems.
type translator struct {
	server string
}

func (t translator) translate(err error) error {
	if broke(err) {
		// gRPC keeps the cause only as text, inside its own wording.
		cause := strings.NewReplacer(`connection error: desc = `, "", `transport: `, "", `Error while dialing: `, "", `\"`, `"`, `"`, "").Replace(status.Convert(err).Message())
		if strings.Contains(cause, "certificate signed by unknown authority") {
			cause += "; set ca-cert (FLOTILLA_CA_CERT) to that of this server's admin.yaml"
		}
		return problem.New(problem.Unavailable, "can't reach the server at %s: %s", t.server, cause)
	}
	return problem.FromStatus(err)
}

func (t translator) unary(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return t.translate(invoke(ctx, method, request, response, conn, options...))
}

func (t translator) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, t.translate(err)
	}
	return translatedStream{stream, t}, nil
}

type translatedStream struct {
	grpc.ClientStream
	translator
}

func (s translatedStream) SendMsg(m any) error { return s.translate(s.ClientStream.SendMsg(m)) }

func (s translatedStream) RecvMsg(m any) error { return s.translate(s.ClientStream.RecvMsg(m)) }
