package client_test

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// turn is what the server does with one call that follows an operation.
type turn func(ctx context.Context, send func(flotillav1.OperationState)) error

// server is a scripted stand-in for Flotilla's, over real gRPC and TLS, which
// can fail at moments that a real one can't be made to. e2e/cli has the real one.
type server struct {
	flotillav1.UnimplementedReleaseServiceServer
	flotillav1.UnimplementedOperationServiceServer
	flotillav1.UnimplementedRolloutServiceServer
	web    *httptest.Server
	config client.Config

	mu    sync.Mutex
	turns []turn
	// calls has a word for each call, and keys each install's idempotency key.
	calls, keys []string
	uploaded    map[string]bool
}

func serve(t *testing.T, turns ...turn) (*server, *client.Client) {
	s := &server{turns: turns, uploaded: map[string]bool{"": true}}
	handler := grpc.NewServer()
	flotillav1.RegisterReleaseServiceServer(handler, s)
	flotillav1.RegisterOperationServiceServer(handler, s)
	flotillav1.RegisterRolloutServiceServer(handler, s)
	s.web = httptest.NewUnstartedServer(handler)
	s.web.EnableHTTP2 = true
	s.web.StartTLS()
	t.Cleanup(s.web.Close)
	s.config = client.Config{
		Server: s.web.Listener.Addr().String(),
		CACert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.web.Certificate().Raw})),
		Token:  "letmein\n",
	}
	return s, connect(t, s.config)
}

func connect(t *testing.T, config client.Config) *client.Client {
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// play takes the next turn. The last one is repeated.
func (s *server) play(ctx context.Context, call string, send func(*flotillav1.OperationUpdate) error) error {
	s.mu.Lock()
	s.calls = append(s.calls, call)
	next := s.turns[0]
	if len(s.turns) > 1 {
		s.turns = s.turns[1:]
	}
	s.mu.Unlock()
	return problem.ToStatus(next(ctx, func(state flotillav1.OperationState) {
		operation := &flotillav1.Operation{Id: "op-1", State: state}
		if state == failed {
			operation.Problem = &flotillav1.Problem{Reason: problem.HookFailed, Message: "the hook failed"}
		}
		_ = send(&flotillav1.OperationUpdate{Operation: operation})
	}))
}

func (s *server) InstallRelease(request *flotillav1.InstallReleaseRequest, stream grpc.ServerStreamingServer[flotillav1.InstallReleaseResponse]) error {
	s.mu.Lock()
	s.keys = append(s.keys, request.GetSubmit().GetIdempotencyKey())
	known := s.uploaded[request.GetChart().GetDigest()]
	s.mu.Unlock()
	if !known {
		return problem.ToStatus(problem.New(problem.ContentMissing, "upload it"))
	}
	return s.play(stream.Context(), "install", func(u *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.InstallReleaseResponse{Update: u})
	})
}

func (s *server) WatchOperation(request *flotillav1.WatchOperationRequest, stream grpc.ServerStreamingServer[flotillav1.WatchOperationResponse]) error {
	return s.play(stream.Context(), "watch "+request.GetId(), func(u *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.WatchOperationResponse{Update: u})
	})
}

func (s *server) UploadContent(stream grpc.ClientStreamingServer[flotillav1.UploadContentRequest, flotillav1.UploadContentResponse]) error {
	var content []byte
	for {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		content = append(content, piece.GetData()...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.uploaded[digest.Of(content)] = append(s.calls, "upload"), true
	return stream.SendAndClose(&flotillav1.UploadContentResponse{Digest: digest.Of(content)})
}

// ListReleases has three pages of one release, for the right token.
func (s *server) ListReleases(ctx context.Context, request *flotillav1.ListReleasesRequest) (*flotillav1.ListReleasesResponse, error) {
	if got := metadata.ValueFromIncomingContext(ctx, "authorization"); len(got) != 1 || got[0] != "Bearer letmein" {
		return nil, problem.ToStatus(problem.New(problem.Unauthenticated, "who is this?"))
	}
	page := len(request.GetPageToken())
	response := &flotillav1.ListReleasesResponse{Releases: []*flotillav1.Revision{{Description: request.GetCluster() + strconv.Itoa(page)}}}
	if page < 2 {
		response.NextPageToken = request.GetPageToken() + "."
	}
	return response, nil
}

func (s *server) seen() (calls, keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls, s.keys
}
