package client

import (
	"context"
	"crypto/rand"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Submit sends a change and follows its operation as Watch does.
//
// The content is what the change names by digest (SHA-256, as "sha256:HEX"): a
// chart archive, and post-rendered files. It is sent only if the server lacks it.
//
// A change without an idempotency key is sent with a random one, so that it
// takes effect once however often the connection breaks. A server that can't
// be reached in the first place is an error at once.
func (c *Client) Submit(ctx context.Context, change *flotillav1.Change, options WatchOptions, content ...[]byte) (*flotillav1.Operation, error) {
	change = proto.CloneOf(change)
	submit, open := c.route(change)
	if submit == nil {
		return nil, problem.New(problem.Invalid, "the change holds no request")
	}
	if *submit == nil {
		*submit = &flotillav1.SubmitOptions{}
	}
	if (*submit).IdempotencyKey == "" {
		(*submit).IdempotencyKey = rand.Text()
	}
	f := &follower{client: c, options: options, key: (*submit).IdempotencyKey}
	return f.run(ctx, func(ctx context.Context) error {
		return c.supplying(ctx, content, func() error { return f.read(ctx, open) })
	})
}

// route returns where a change keeps its SubmitOptions, and the call that sends it.
func (c *Client) route(change *flotillav1.Change) (**flotillav1.SubmitOptions, opener) {
	releases := c.Releases()
	switch {
	case change.GetInstall() != nil:
		return &change.GetInstall().Submit, updates(releases.InstallRelease, change.GetInstall())
	case change.GetUpgrade() != nil:
		return &change.GetUpgrade().Submit, updates(releases.UpgradeRelease, change.GetUpgrade())
	case change.GetRollback() != nil:
		return &change.GetRollback().Submit, updates(releases.RollbackRelease, change.GetRollback())
	case change.GetUninstall() != nil:
		return &change.GetUninstall().Submit, updates(releases.UninstallRelease, change.GetUninstall())
	case change.GetTest() != nil:
		return &change.GetTest().Submit, updates(releases.TestRelease, change.GetTest())
	case change.GetAdopt() != nil:
		return &change.GetAdopt().Submit, updates(releases.AdoptRelease, change.GetAdopt())
	case change.GetEject() != nil:
		return &change.GetEject().Submit, updates(releases.EjectRelease, change.GetEject())
	default:
		return nil, nil
	}
}

// opener starts a call that streams an operation's updates. If it fails,
// nothing was sent.
type opener func(context.Context) (receive func() (*flotillav1.OperationUpdate, error), err error)

// updates hides the difference between the calls' types of response.
func updates[Request, Response any, Pointer interface {
	*Response
	GetUpdate() *flotillav1.OperationUpdate
}](call func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error), request Request) opener {
	return func(ctx context.Context) (func() (*flotillav1.OperationUpdate, error), error) {
		stream, err := call(ctx, request)
		if err != nil {
			return nil, err
		}
		return func() (*flotillav1.OperationUpdate, error) {
			response, err := stream.Recv()
			return Pointer(response).GetUpdate(), err
		}, nil
	}
}
