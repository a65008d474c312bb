package auth

import (
	"context"

	"google.golang.org/grpc"
)

// EndUnary runs a call under User.While. It must follow the interceptor that
// puts the user in the context.
func EndUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = CallingUser(ctx).While(ctx, func(ctx context.Context) (err error) {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

// EndStream is EndUnary for streams.
func EndStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	user := CallingUser(stream.Context())
	if user.Name == "" {
		return handler(service, stream)
	}
	return user.While(stream.Context(), func(ctx context.Context) error {
		return handler(service, endingStream{stream, ctx})
	})
}

// endingStream carries nothing once its context has ended.
type endingStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s endingStream) Context() context.Context { return s.ctx }

func (s endingStream) SendMsg(message any) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

func (s endingStream) RecvMsg(message any) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	received := make(chan error, 1)
	// Only the handler's return interrupts RecvMsg, so it can't be waited for.
	go func() { received <- s.ServerStream.RecvMsg(message) }()
	select {
	case err := <-received:
		return err
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
