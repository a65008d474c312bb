package session

import (
	"cmp"
	"context"
	"crypto/tls"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/link"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// inboxSize is more frames than a session's window can hold.
const inboxSize = 1 << 15

type natsCarrier struct {
	address, cluster string
}

// natsConn is a connection that is subscribed to its one subject.
type natsConn struct {
	client *nats.Conn
	socket *socket
	up     string
	// Unlike a handler, a channel keeps what arrived just before a close.
	inbox  chan *nats.Msg
	closed chan struct{}
}

func (c natsCarrier) connect(ctx context.Context, secure *tls.Config, id string, subjects link.Subjects) (_ *natsConn, err error) {
	n := &natsConn{socket: newSocket(ctx), up: subjects.Up, inbox: make(chan *nats.Msg, inboxSize), closed: make(chan struct{})}
	defer context.AfterFunc(ctx, n.socket.cut)()
	n.client, err = nats.Connect("tls://"+c.address,
		nats.Secure(secure), nats.UserInfo(id, ""), nats.Name("flotilla-agent"),
		nats.SetCustomDialer(n.socket), nats.SkipHostLookup(), nats.Timeout(dialTimeout), nats.NoReconnect(),
		nats.ClosedHandler(func(*nats.Conn) { close(n.closed) }),
		// Whatever goes wrong shows as a gap or a silence in the session.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		n.socket.cut()
		return nil, cmp.Or(n.socket.err, err)
	}
	if _, err := n.client.ChanSubscribe(subjects.Down, n.inbox); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *natsConn) close() {
	n.socket.cut()
	n.client.Close()
}

func (n *natsConn) send(message proto.Message) error {
	data, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return n.client.Publish(n.up, data)
}

func (n *natsConn) receive(ctx context.Context) ([]byte, error) {
	select {
	case message := <-n.inbox:
		return message.Data, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-n.closed:
		if len(n.inbox) > 0 {
			return (<-n.inbox).Data, nil
		}
		return nil, problem.New(problem.Unavailable, "the connection to NATS closed")
	}
}

func (c natsCarrier) enrol(ctx context.Context, secure *tls.Config, request *agentv1.EnrolRequest) (*agentv1.EnrolResponse, error) {
	id := link.NewConnectionID()
	n, err := c.connect(ctx, secure, id, link.EnrolmentSubjects(id))
	if err != nil {
		return nil, err
	}
	defer n.close()
	if err := n.send(request); err != nil {
		return nil, err
	}
	data, err := n.receive(ctx)
	if err != nil {
		return nil, err
	}
	response := &agentv1.EnrolResponse{}
	if err := proto.Unmarshal(data, response); err != nil {
		return nil, err
	}
	return response, problem.FromProto(response.GetProblem())
}

func (c natsCarrier) dial(ctx context.Context, secure *tls.Config) (*link.Conn, func(), error) {
	id := link.NewConnectionID()
	n, err := c.connect(ctx, secure, id, link.SessionSubjects(c.cluster, id))
	if err != nil {
		return nil, nil, err
	}
	conn := link.NewConn(link.AgentSide, func(frame *agentv1.Frame) error { return n.send(frame) })
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for conn.Err() == nil {
			if data, err := n.receive(conn.Context()); err != nil {
				conn.End(err)
			} else {
				conn.ReceiveEncoded(data)
			}
		}
	}()
	return conn, func() {
		<-ended
		// The server closes the connection once it has read the last frame.
		select {
		case <-n.closed:
		case <-time.After(hangUpTimeout):
		}
		n.close()
	}, nil
}
