package daemon

import (
	"crypto/tls"
	"errors"
	"testing"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/link"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// natsClient is a connection to the rig's broker that does as a test says.
type natsClient struct {
	*nats.Conn
	t      *testing.T
	errors chan error
	closed chan struct{}
}

func (r *rig) connectNATS(id string, certificates ...tls.Certificate) (*natsClient, error) {
	c := &natsClient{t: r.t, errors: make(chan error, 16), closed: make(chan struct{})}
	var err error
	c.Conn, err = nats.Connect(r.ports.natsAddress, nats.Secure(r.secure(certificates...)), nats.UserInfo(id, ""),
		nats.NoReconnect(), nats.Timeout(patience),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.errors <- err }),
		nats.ClosedHandler(func(*nats.Conn) { close(c.closed) }))
	if err == nil {
		r.t.Cleanup(c.Close)
	}
	return c, err
}

// greet says hello, and returns the server's answer.
func (c *natsClient) greet(subjects link.Subjects) *agentv1.Frame {
	frames := make(chan *nats.Msg, 256)
	_, err := c.ChanSubscribe(subjects.Down, frames)
	check(c.t, err)
	hello, err := proto.Marshal(&agentv1.Frame{Sequence: 1, Hello: &agentv1.Hello{Protocol: link.Protocol}})
	check(c.t, err)
	check(c.t, c.Publish(subjects.Up, hello))
	for {
		frame := &agentv1.Frame{}
		check(c.t, proto.Unmarshal(receive(c.t, frames).Data, frame))
		if frame.GetHello() != nil || frame.GetClose() != nil {
			return frame
		}
	}
}

func (c *natsClient) wantDenied(subject string) {
	c.t.Helper()
	check(c.t, c.Publish(subject, nil))
	subscription, err := c.SubscribeSync(subject)
	check(c.t, err)
	for _, action := range []string{"publishing", "subscribing"} {
		if err := receive(c.t, c.errors); !errors.Is(err, nats.ErrPermissionViolation) {
			c.t.Errorf("%s to %s: %v", action, subject, err)
		}
	}
	check(c.t, subscription.Unsubscribe())
}

func TestNATSConfinesEachConnection(t *testing.T) {
	r := newRig(t)
	a, _ := r.enrol("a"), r.enrol("b")
	other := link.NewConnectionID()
	for name, certificates := range map[string][]tls.Certificate{"agent": {a}, "stranger": nil} {
		id := link.NewConnectionID()
		c, err := r.connectNATS(id, certificates...)
		check(t, err)
		own := link.SessionSubjects("a", id)
		forbidden := []link.Subjects{link.SessionSubjects("b", id), link.SessionSubjects("a", other), link.EnrolmentSubjects(other), own}
		if name == "agent" {
			if c.greet(own).GetHello() == nil {
				t.Fatal("the agent got no session of its own")
			}
			forbidden[3] = link.EnrolmentSubjects(id)
		}
		for _, subjects := range forbidden {
			c.wantDenied(subjects.Up)
			c.wantDenied(subjects.Down)
		}
		for _, subject := range []string{">", link.AllSessions, link.AllEnrolments, "flotilla.session.*.*.down", "_INBOX.>", "$SYS.REQ.SERVER.PING"} {
			c.wantDenied(subject)
		}
	}
	if state := r.state("b"); state != flotillav1.ClusterState_CLUSTER_STATE_PENDING {
		t.Errorf("b is %s", state)
	}
}

func TestNATSRefusesWhatIsNotAnAgent(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a")
	for _, id := range []string{"", "*", ">", link.NewConnectionID() + ".>"} {
		if _, err := r.connectNATS(id, a); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("the connection ID %q: %v", id, err)
		}
	}
	if _, err := r.connectNATS(link.NewConnectionID(), newRig(t).enrol("a")); err == nil {
		t.Error("another server's certificate was accepted")
	}
}

func TestNATSDropsARemovedAgentThatStays(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a")
	for _, removed := range []bool{false, true} {
		id := link.NewConnectionID()
		c, err := r.connectNATS(id, a)
		check(t, err)
		refusal := problem.FromProto(c.greet(link.SessionSubjects("a", id)).GetClose())
		if problem.Is(refusal, problem.Unauthenticated) != removed {
			t.Errorf("removed is %t, and the refusal is %v", removed, refusal)
		}
		if !removed {
			check(t, r.clusters.Remove(t.Context(), "a"))
		}
		receive(t, c.closed)
	}
}
