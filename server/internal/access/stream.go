package access

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// reviewInterval bounds how long a stream outlives the binding or the label that
// it rests on, whichever replica took that away.
const reviewInterval = 2 * time.Second

// Stream is a grpc.StreamServerInterceptor.
func (g *Guard) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	c := g.newCall(stream.Context(), info.FullMethod)
	ctx, err := c.admit(stream.Context())
	// Such a stream may end without a message, and has no first one to judge it by.
	if err == nil && info.IsClientStream {
		err = c.request(ctx, &emptypb.Empty{})
	}
	if err != nil {
		return c.end(ctx, err)
	}
	var reviewer sync.WaitGroup
	defer reviewer.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if c.revocable() {
		c.rights.answers = map[place]flotillav1.Role{}
		reviewer.Go(func() { stop(c.review(ctx)) })
	}
	err = handler(service, &guardedStream{ServerStream: stream, ctx: ctx, call: c})
	if cause := context.Cause(ctx); err != nil && problem.Is(cause, problem.PermissionDenied) {
		err = cause
	}
	return c.end(ctx, err)
}

// revocable reports whether the caller can lose a right and keep its credential.
func (c *call) revocable() bool {
	return c.rights != nil && (Bindable(c.user.Name) || slices.ContainsFunc(c.rights.grants, func(g grant) bool { return g.GetClusterSelector() != "" }))
}

// review returns once the caller has lost a role that the call relied on, or ctx has ended.
func (c *call) review(ctx context.Context) error {
	for {
		select {
		case <-time.After(reviewInterval):
		case <-ctx.Done():
			return nil
		}
		c.rights.mu.Lock()
		answers := maps.Clone(c.rights.answers)
		c.rights.mu.Unlock()
		now, err := c.RightsOf(ctx, c.user)
		lost := now.highest() < c.needs.role
		for p, role := range answers {
			lost = lost || now.role(p) < role
		}
		// A store that can't be read has not taken anything away.
		if lost && cmp.Or(err, now.failure()) == nil {
			return problem.New(problem.PermissionDenied, "permission denied: %s has lost a role that this call relied on", c.user.Name)
		}
	}
}

type guardedStream struct {
	grpc.ServerStream
	ctx  context.Context
	call *call
}

func (s *guardedStream) Context() context.Context { return s.ctx }

func (s *guardedStream) RecvMsg(m any) error {
	if err := cmp.Or(s.ServerStream.RecvMsg(m), context.Cause(s.ctx)); err != nil {
		return err
	}
	return s.call.request(s.ctx, m.(proto.Message))
}

func (s *guardedStream) SendMsg(m any) error {
	if err := cmp.Or(context.Cause(s.ctx), s.call.respond(s.ctx, m.(proto.Message))); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(m)
}
