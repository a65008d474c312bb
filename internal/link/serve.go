package link

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	"github.com/flotilla-sh/flotilla/internal/version"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// maxBacklog bounds the events and marks of one call that wait for a slow link.
const maxBacklog = 8 << 20

// Serve hands the server's calls to target, each with a context that ends with
// the call. It returns the reason when the session ends. When ctx ends, it ends
// the calls, sends their last replies and returns ctx's error.
func Serve(ctx context.Context, conn *Conn, target module.Cluster, log hclog.Logger) error {
	return serveAll(ctx, conn, func(string) (module.Cluster, error) { return target, nil }, log)
}

func serveAll(ctx context.Context, conn *Conn, find func(cluster string) (module.Cluster, error), log hclog.Logger) error {
	s := &server{find: find, log: log, held: newCache[*modulev1.Content](contentCache)}
	var calls sync.WaitGroup
	for {
		select {
		case <-conn.callArrived:
			for _, k := range conn.takeOpened() {
				calls.Go(func() { s.serve(ctx, k) })
			}
		case <-conn.ctx.Done():
			calls.Wait()
			return conn.Err()
		case <-ctx.Done():
			calls.Wait()
			conn.flush()
			return ctx.Err()
		}
	}
}

type server struct {
	find func(cluster string) (module.Cluster, error)
	log  hclog.Logger
	held *cache[*modulev1.Content]
}

func (s *server) serve(ctx context.Context, k *call) {
	defer k.finish()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(k.ctx, cancel)()

	reply, err := s.answer(ctx, k)
	if err == nil {
		err = k.send(reply)
	}
	if err == nil {
		return
	}
	if err := k.send(&agentv1.Reply{Body: &agentv1.Reply_Problem{Problem: problem.ToProto(err)}}); err != nil {
		// Anything is better than leaving the server waiting.
		k.conn.End(err)
	}
}

func (s *server) answer(ctx context.Context, k *call) (_ *agentv1.Reply, err error) {
	defer Contain(s.log, &err)
	req := &agentv1.Request{}
	if err := k.receive(ctx, req); err != nil {
		return nil, err
	}
	ctx = tracing.Adopt(logging.WithOperation(ctx, req.GetOperationId()), req.GetTraceparent())
	defer Contain(logging.For(ctx, s.log), &err)
	target, err := s.find(req.GetCluster())
	if err != nil {
		return nil, err
	}
	switch body := req.GetBody().(type) {
	case *agentv1.Request_Create:
		return s.command(ctx, k, body.Create, target.Create)
	case *agentv1.Request_Update:
		return s.command(ctx, k, body.Update, target.Update)
	case *agentv1.Request_Rollback:
		return s.command(ctx, k, body.Rollback, target.Rollback)
	case *agentv1.Request_Delete:
		return s.command(ctx, k, body.Delete, target.Delete)
	case *agentv1.Request_Test:
		return s.command(ctx, k, body.Test, target.Test)
	case *agentv1.Request_DryRun:
		return s.command(ctx, k, body.DryRun, func(ctx context.Context, cmd *modulev1.Command, _ module.Events) (*modulev1.Result, error) {
			return target.DryRun(ctx, cmd)
		})
	case *agentv1.Request_Status:
		status, err := target.Status(ctx, body.Status, s.events(ctx, k))
		return &agentv1.Reply{Body: &agentv1.Reply_Status{Status: status}}, err
	case *agentv1.Request_Inspect:
		inspection, err := target.Inspect(ctx, body.Inspect)
		return &agentv1.Reply{Body: &agentv1.Reply_Inspection{Inspection: inspection}}, err
	case *agentv1.Request_Lookup:
		found, err := target.Lookup(ctx, body.Lookup)
		return &agentv1.Reply{Body: &agentv1.Reply_Lookup{Lookup: found}}, err
	case *agentv1.Request_ReadHelmRecord:
		record, err := target.ReadHelmRecord(ctx, body.ReadHelmRecord)
		return &agentv1.Reply{Body: &agentv1.Reply_HelmRecord{HelmRecord: record}}, err
	case *agentv1.Request_WatchMarks:
		return &agentv1.Reply{}, watchMarks(ctx, k, target, body.WatchMarks)
	default:
		return nil, problem.New(problem.Invalid, "agent %s does not know this request: upgrade the agent", version.String())
	}
}

// Verb is a method of module.ReleaseModule that carries out a command.
type Verb func(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error)

func (s *server) command(ctx context.Context, k *call, lean *modulev1.Command, verb Verb) (*agentv1.Reply, error) {
	cmd, err := restore(lean, s.held, func(missing *agentv1.Missing) (*agentv1.Supply, error) {
		if err := k.send(&agentv1.Reply{Body: &agentv1.Reply_Missing{Missing: missing}}); err != nil {
			return nil, err
		}
		req := &agentv1.Request{}
		err := k.receive(ctx, req)
		return req.GetSupply(), err
	})
	if err != nil {
		return nil, err
	}
	result, err := verb(ctx, cmd, s.events(ctx, k))
	return &agentv1.Reply{Body: &agentv1.Reply_Result{Result: result}}, err
}

// events drops what it can't send: events may be lost, but must not block.
func (s *server) events(ctx context.Context, k *call) module.Events {
	return func(event *flotillav1.Event) {
		if k.backlog() > maxBacklog {
			return
		}
		if err := k.send(&agentv1.Reply{Body: &agentv1.Reply_Event{Event: event}}); err != nil {
			logging.For(ctx, s.log).Warn("dropped an event", "error", err)
		}
	}
}

// watchMarks fails the watch if it can't send: marks may not be lost, and the
// next watch starts with all of them.
func watchMarks(ctx context.Context, k *call, target module.Cluster, req *modulev1.MarksRequest) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err := target.WatchMarks(ctx, req, func(marks *modulev1.Marks) {
		if k.backlog() > maxBacklog {
			fail(problem.New(problem.Unavailable, "the link to the server is too slow for the watch of releases"))
		}
		if ctx.Err() != nil {
			return
		}
		if err := k.send(&agentv1.Reply{Body: &agentv1.Reply_Marks{Marks: marks}}); err != nil {
			fail(err)
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Contain turns a panic into a problem.Internal in *err, if it is deferred. The
// panic's value goes only to the log, with the stack.
func Contain(log hclog.Logger, err *error) {
	if value := recover(); value != nil {
		log.Error("a call panicked", "panic", value, "stack", string(debug.Stack()))
		*err = problem.New(problem.Internal, "the call hit a fault in Flotilla; the server's or the agent's log has the details")
	}
}
