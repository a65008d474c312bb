package replica

import (
	"github.com/flotilla-sh/flotilla/internal/link"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// service is the ReplicaService. The handshake has proved each caller to be a server.
type service struct {
	replicav1.UnimplementedReplicaServiceServer
	mesh *Mesh
	held func(cluster string) (module.Cluster, error)
}

func (s *service) Relay(stream replicav1.ReplicaService_RelayServer) error {
	conn := link.NewConn(link.AgentSide, func(frame *agentv1.Frame) error {
		return stream.Send(&replicav1.RelayResponse{Frame: frame})
	})
	// Only the return of this method interrupts Recv, so it can't be waited for.
	go link.Feed(conn, stream.Recv, func(error) error { return problem.New(problem.Unavailable, "the other replica's link closed") })
	err := link.ServeRelay(stream.Context(), conn, s.held, s.mesh.log)
	conn.Close(err)
	return problem.ToStatus(err)
}

func (s *service) Listen(_ *replicav1.ListenRequest, stream replicav1.ReplicaService_ListenServer) error {
	m, l := s.mesh, &listener{filled: make(chan struct{}, 1)}
	m.mu.Lock()
	m.listeners[l] = struct{}{}
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.listeners, l)
	}()
	// The caller may be new, and is to be called in turn.
	m.roster.Refresh()

	for err := stream.Send(&replicav1.ListenResponse{}); ; {
		switch batch, behind := l.take(); {
		case err != nil:
			return err
		case behind:
			return problem.ToStatus(problem.New(problem.Unavailable, "the link is too slow for the hints between replicas"))
		case len(batch) > 0:
			err = stream.Send(&replicav1.ListenResponse{Hints: batch})
		default:
			select {
			case <-l.filled:
			case <-stream.Context().Done():
				err = stream.Context().Err()
			}
		}
	}
}
