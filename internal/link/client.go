package link

import (
	"context"

	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Client is the remote module: it sends each call to the agent of one session.
// Once that ends, calls fail with problem.Unavailable.
type Client struct {
	conn *Conn
	sent *cache[struct{}]
	// cluster is set on the session of a Relay.
	cluster string
	// honoursCaller is the agent's Hello.honours_caller.
	honoursCaller bool
}

var _ module.Cluster = (*Client)(nil)

// Create implements module.ReleaseModule.
func (c *Client) Create(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	lean, omitted := leaveOut(cmd, c.sent)
	return c.command(ctx, &agentv1.Request{Body: &agentv1.Request_Create{Create: lean}}, omitted, events)
}

// Update implements module.ReleaseModule.
func (c *Client) Update(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	lean, omitted := leaveOut(cmd, c.sent)
	return c.command(ctx, &agentv1.Request{Body: &agentv1.Request_Update{Update: lean}}, omitted, events)
}

// Rollback implements module.ReleaseModule.
func (c *Client) Rollback(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	lean, omitted := leaveOut(cmd, c.sent)
	return c.command(ctx, &agentv1.Request{Body: &agentv1.Request_Rollback{Rollback: lean}}, omitted, events)
}

// Delete implements module.ReleaseModule.
func (c *Client) Delete(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	lean, omitted := leaveOut(cmd, c.sent)
	return c.command(ctx, &agentv1.Request{Body: &agentv1.Request_Delete{Delete: lean}}, omitted, events)
}

// Test implements module.ReleaseModule.
func (c *Client) Test(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	lean, omitted := leaveOut(cmd, c.sent)
	return c.command(ctx, &agentv1.Request{Body: &agentv1.Request_Test{Test: lean}}, omitted, events)
}

// DryRun implements module.Reader.
func (c *Client) DryRun(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
	lean, omitted := leaveOut(cmd, c.sent)
	return c.command(ctx, &agentv1.Request{Body: &agentv1.Request_DryRun{DryRun: lean}}, omitted, nil)
}

// Status implements module.ReleaseModule.
func (c *Client) Status(ctx context.Context, req *modulev1.StatusRequest, events module.Events) (*modulev1.StatusResult, error) {
	reply, err := c.call(ctx, &agentv1.Request{Body: &agentv1.Request_Status{Status: req}}, listener{events: events})
	return expect(reply.GetStatus(), err)
}

// Inspect implements module.Reader.
func (c *Client) Inspect(ctx context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	reply, err := c.call(ctx, &agentv1.Request{Body: &agentv1.Request_Inspect{Inspect: req}}, listener{})
	return expect(reply.GetInspection(), err)
}

// Lookup implements module.Reader.
func (c *Client) Lookup(ctx context.Context, req *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
	reply, err := c.call(ctx, &agentv1.Request{Body: &agentv1.Request_Lookup{Lookup: req}}, listener{})
	return expect(reply.GetLookup(), err)
}

// ReadHelmRecord implements module.Reader.
func (c *Client) ReadHelmRecord(ctx context.Context, req *modulev1.ReadHelmRecordRequest) (*modulev1.StoredHelmRecord, error) {
	reply, err := c.call(ctx, &agentv1.Request{Body: &agentv1.Request_ReadHelmRecord{ReadHelmRecord: req}}, listener{})
	return expect(reply.GetHelmRecord(), err)
}

// WatchMarks implements module.Reader.
func (c *Client) WatchMarks(ctx context.Context, req *modulev1.MarksRequest, send func(*modulev1.Marks)) error {
	if _, err := c.call(ctx, &agentv1.Request{Body: &agentv1.Request_WatchMarks{WatchMarks: req}}, listener{marks: send}); err != nil {
		return err
	}
	return violation("a watch ended without a reason")
}

func (c *Client) command(ctx context.Context, req *agentv1.Request, omitted map[string]*modulev1.Content, events module.Events) (*modulev1.Result, error) {
	reply, err := c.call(ctx, req, listener{events: events, omitted: omitted})
	return expect(reply.GetResult(), err)
}

// listener handles the replies that leave a call open.
type listener struct {
	events  module.Events
	marks   func(*modulev1.Marks)
	omitted map[string]*modulev1.Content
}

// call returns the reply that ends the call.
func (c *Client) call(ctx context.Context, req *agentv1.Request, on listener) (*agentv1.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, problem.New(problem.Unavailable, "%w", err)
	}
	if reply := c.unhonoured(req); reply != nil {
		return reply, problem.FromProto(reply.GetProblem())
	}
	req.Cluster = c.cluster
	req.Traceparent, req.OperationId = tracing.Parent(ctx), logging.Operation(ctx)
	k := c.conn.open()
	reply, err := converse(ctx, k, req, on)
	if err != nil {
		k.abandon()
		return nil, err
	}
	k.finish()
	return reply, problem.FromProto(reply.GetProblem())
}

func converse(ctx context.Context, k *call, req *agentv1.Request, on listener) (*agentv1.Reply, error) {
	if err := k.send(req); err != nil {
		return nil, err
	}
	for {
		reply := &agentv1.Reply{}
		if err := k.receive(ctx, reply); err != nil {
			return nil, err
		}
		switch body := reply.GetBody().(type) {
		case *agentv1.Reply_Event:
			if on.events != nil {
				on.events(body.Event)
			}
		case *agentv1.Reply_Marks:
			if on.marks != nil {
				on.marks(body.Marks)
			}
		case *agentv1.Reply_Missing:
			answer, err := supply(body.Missing, on.omitted)
			if err != nil {
				return nil, err
			}
			if err := k.send(answer); err != nil {
				return nil, err
			}
		default:
			return reply, nil
		}
	}
}

func expect[T any](answer *T, err error) (*T, error) {
	if err == nil && answer == nil {
		return nil, violation("the answer is not of the kind asked for")
	}
	return answer, err
}
