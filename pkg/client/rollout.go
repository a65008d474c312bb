package client

import (
	"context"
	"crypto/rand"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Rollouts returns the calls on rollouts. The methods of Client that have the
// same names also follow the rollout, and ride out a restart of the server.
func (c *Client) Rollouts() flotillav1.RolloutServiceClient {
	return flotillav1.NewRolloutServiceClient(c.conn)
}

// ListRollouts yields rollouts as ListReleases yields releases.
func (c *Client) ListRollouts(ctx context.Context, request *flotillav1.ListRolloutsRequest) iter.Seq2[*flotillav1.Rollout, error] {
	return pages(func(token string) ([]*flotillav1.Rollout, string, error) {
		response, err := c.Rollouts().ListRollouts(ctx, merged(request, &flotillav1.ListRolloutsRequest{PageToken: token}))
		return response.GetRollouts(), response.GetNextPageToken(), err
	})
}

// WatchRollout follows a rollout until it is at rest, reconnecting as needed,
// and returns it as it was last seen, or nil if it never was. A rollout that has
// failed is no error: see its state. Giving up is an *IncompleteError, but a
// server that can't be reached in the first place is an error at once.
func (c *Client) WatchRollout(ctx context.Context, id string, options RolloutOptions) (*flotillav1.Rollout, error) {
	return c.track(ctx, options, "", calling(c.Rollouts().GetRollout, &flotillav1.GetRolloutRequest{Id: id}))
}

// ApplyPlan starts a plan's rollout and follows it as WatchRollout does. A
// request without an idempotency key is sent with a random one.
func (c *Client) ApplyPlan(ctx context.Context, request *flotillav1.ApplyPlanRequest, options RolloutOptions) (*flotillav1.Rollout, error) {
	if request = proto.CloneOf(request); request.GetIdempotencyKey() == "" {
		request.IdempotencyKey = rand.Text()
	}
	return c.track(ctx, options, request.GetIdempotencyKey(), calling(c.Rollouts().ApplyPlan, request))
}

// ApproveRollout lets the wave that waits begin, and follows the rollout as
// WatchRollout does. However often the request has to be sent, it approves one wave.
func (c *Client) ApproveRollout(ctx context.Context, request *flotillav1.ApproveRolloutRequest, options RolloutOptions) (*flotillav1.Rollout, error) {
	if request = proto.CloneOf(request); request.GetWave() == "" {
		found, err := c.Rollouts().GetRollout(ctx, &flotillav1.GetRolloutRequest{Id: request.GetId()})
		if err != nil {
			return nil, err
		}
		for _, wave := range found.GetRollout().GetWaves() {
			if wave.GetState() == flotillav1.WaveState_WAVE_STATE_PENDING {
				request.Wave = wave.GetName()
				break
			}
		}
	}
	return c.steer(ctx, request.GetId(), options, calling(c.Rollouts().ApproveRollout, request))
}

// PauseRollout begins nothing more, and follows what is under way as WatchRollout does.
func (c *Client) PauseRollout(ctx context.Context, request *flotillav1.PauseRolloutRequest, options RolloutOptions) (*flotillav1.Rollout, error) {
	return c.steer(ctx, request.GetId(), options, calling(c.Rollouts().PauseRollout, request))
}

// ResumeRollout goes on after a pause or a halt, and follows the rollout as WatchRollout does.
func (c *Client) ResumeRollout(ctx context.Context, request *flotillav1.ResumeRolloutRequest, options RolloutOptions) (*flotillav1.Rollout, error) {
	return c.steer(ctx, request.GetId(), options, calling(c.Rollouts().ResumeRollout, request))
}

// UndoRollout takes a rollout back, and follows it as WatchRollout does.
func (c *Client) UndoRollout(ctx context.Context, request *flotillav1.UndoRolloutRequest, options RolloutOptions) (*flotillav1.Rollout, error) {
	return c.steer(ctx, request.GetId(), options, calling(c.Rollouts().UndoRollout, request))
}

// rolloutCall is a call that answers with a rollout.
type rolloutCall func(context.Context, ...grpc.CallOption) (*flotillav1.Rollout, error)

func calling[Request any, Response interface{ GetRollout() *flotillav1.Rollout }](
	call func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) rolloutCall {
	return func(ctx context.Context, options ...grpc.CallOption) (*flotillav1.Rollout, error) {
		response, err := call(ctx, request, options...)
		return response.GetRollout(), err
	}
}
