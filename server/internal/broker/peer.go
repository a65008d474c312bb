package broker

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/link"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// closedCheck is how often a session looks whether its connection still exists,
// which the broker tells no subscriber.
const closedCheck = 500 * time.Millisecond

// peer is an admitted connection, which serves one session or one enrolment.
type peer struct {
	broker   *Broker
	client   uint64
	subjects link.Subjects
	// first takes the first message, which shows that the agent has subscribed.
	first chan []byte

	mu   sync.Mutex
	conn *link.Conn
}

func (p *peer) receive(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		p.conn.ReceiveEncoded(data)
		return
	}
	// An agent sends nothing more until it is answered, or a heartbeat is due.
	select {
	case p.first <- data:
	default:
	}
}

func (p *peer) send(message proto.Message) error {
	data, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return p.broker.own.Publish(p.subjects.Down, data)
}

// run hands the first message to attend, and then ends the connection.
func (p *peer) run(attend func(first []byte)) {
	b := p.broker
	select {
	case first := <-p.first:
		attend(first)
		// The broker delivers what it has for a connection before it closes that.
		_ = b.own.FlushTimeout(time.Second)
	case <-time.After(handshakeTimeout):
	case <-b.ctx.Done():
	}
	_ = b.server.DisconnectClientByID(p.client) // The agent may have left already.
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.peers, p.subjects.Up)
}

func (p *peer) enrol(data []byte) {
	response, err := p.answer(data)
	if err != nil {
		response = &agentv1.EnrolResponse{Problem: problem.ToProto(err)}
	}
	_ = p.send(response) // An agent that gets no answer asks again.
}

func (p *peer) answer(data []byte) (_ *agentv1.EnrolResponse, err error) {
	defer link.Contain(p.broker.log, &err)
	request := &agentv1.EnrolRequest{}
	if err := proto.Unmarshal(data, request); err != nil {
		return nil, problem.New(problem.Invalid, "the enrolment request is malformed: %w", err)
	}
	return p.broker.registry.Enrol(p.broker.ctx, request)
}

func (p *peer) serve(agent auth.Agent, first []byte) {
	conn := link.NewConn(link.ServerSide, func(frame *agentv1.Frame) error { return p.send(frame) })
	p.mu.Lock()
	p.conn = conn
	conn.ReceiveEncoded(first)
	p.mu.Unlock()

	var watch sync.WaitGroup
	defer watch.Wait()
	watch.Go(func() { conn.End(p.awaitClosed(conn.Context())) })
	p.broker.registry.Serve(agent, flotillav1.Transport_TRANSPORT_NATS, conn)
}

func (p *peer) awaitClosed(ctx context.Context) error {
	ticks := time.Tick(closedCheck)
	for p.broker.server.GetClient(p.client) != nil {
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		case <-p.broker.ctx.Done():
			return problem.New(problem.Unavailable, "the broker is shutting down")
		}
	}
	return problem.New(problem.Unavailable, "the agent's connection closed")
}
