package broker

import (
	"net"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// gate authenticates the broker's connections.
type gate struct {
	*Broker
}

// Check gives a connection with an agent's certificate the subjects of one
// session of that agent's cluster, and any other those of one enrolment.
func (g gate) Check(client server.ClientAuthentication) bool {
	state := client.GetTLSConnectionState()
	if state == nil {
		// The listener demands TLS, so this can only be our own connection.
		return inProcess(client.RemoteAddress())
	}
	select {
	case <-g.ready:
	case <-g.ctx.Done():
		return false
	}
	id := client.GetOpts().Username
	if !link.ValidConnectionID(id) {
		return false
	}
	p := &peer{broker: g.Broker, client: client.GetID(), subjects: link.EnrolmentSubjects(id), first: make(chan []byte, 1)}
	attend := p.enrol
	if agent, ok := auth.AgentOf(state); ok {
		p.subjects, attend = link.SessionSubjects(agent.Cluster, id), func(first []byte) { p.serve(agent, first) }
	}
	// Neither list may be empty: that would allow everything.
	client.RegisterUser(&server.User{Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{p.subjects.Up}},
		Subscribe: &server.SubjectPermission{Allow: []string{p.subjects.Down}},
	}})

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil || g.peers[p.subjects.Up] != nil {
		return false
	}
	g.peers[p.subjects.Up] = p
	g.tasks.Go(func() { p.run(attend) })
	return true
}

func inProcess(address net.Addr) bool { return address != nil && address.Network() == "pipe" }
