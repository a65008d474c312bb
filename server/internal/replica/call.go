package replica

import (
	"context"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/tunnel"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

const (
	dialTimeout = 10 * time.Second
	firstRetry  = 50 * time.Millisecond
	lastRetry   = time.Second
)

// call keeps up the link to a replica until ctx ends.
func (m *Mesh) call(ctx context.Context, id string) {
	log := m.log.With("server", m.roster.Standing(id).Place, "replica", id)
	warned := false
	m.noteDown(id, true)
	defer m.noteDown(id, false)
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, lastRetry) {
		up := false
		err := m.link(ctx, id, func() {
			up = true
			m.noteDown(id, false)
			log.Info("linked to a replica")
		})
		switch {
		case ctx.Err() != nil:
		case up:
			log.Info("the link to a replica ended", "reason", err)
			pause, warned = firstRetry, false
			m.noteDown(id, true)
			m.roster.Refresh()
		case !warned && time.Since(m.Down(id, time.Now())) > silence+Interval:
			log.Warn("a replica is present in the store, but can't be reached through NATS", "error", err)
			warned = true
		}
		sleep(ctx, pause)
	}
}

func (m *Mesh) noteDown(id string, down bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if delete(m.down, id); down {
		m.down[id] = time.Now()
	}
}

// link runs one link to its end. The relay's heartbeats judge it for the hints too.
func (m *Mesh) link(ctx context.Context, id string, up func()) error {
	client, err := grpc.NewClient("passthrough:///"+auth.ReplicaName(id),
		grpc.WithTransportCredentials(credentials.NewTLS(m.secure)),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return tunnel.Dial(ctx, m.client, m.space, m.roster.ID(), id)
		}))
	if err != nil {
		return err
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	defer client.Close()
	opening := time.AfterFunc(dialTimeout, func() { _ = client.Close() })
	defer opening.Stop()

	service := replicav1.NewReplicaServiceClient(client)
	hints, err := service.Listen(ctx, &replicav1.ListenRequest{})
	if err == nil {
		_, err = hints.Recv()
	}
	if err != nil && !opening.Stop() {
		return problem.New(problem.Unavailable, "it did not answer within %s", dialTimeout)
	}
	if err != nil {
		return problem.FromStatus(err)
	}
	stream, err := service.Relay(ctx)
	if err != nil {
		return problem.FromStatus(err)
	}
	conn := link.NewConn(link.ServerSide, func(frame *agentv1.Frame) error { return stream.Send(&replicav1.RelayRequest{Frame: frame}) })
	defer conn.Close(context.Canceled)
	broken := func(err error) error {
		return problem.New(problem.Unavailable, "the link to the replica that holds it broke: %w", problem.FromStatus(err))
	}
	readers.Go(func() { link.Feed(conn, stream.Recv, broken) })
	readers.Go(func() {
		for {
			response, err := hints.Recv()
			if err != nil {
				conn.End(broken(err))
				return
			}
			m.hear(response.GetHints())
		}
	})
	relay, err := link.OpenRelay(ctx, conn)
	if err != nil {
		return err
	}
	opening.Stop()

	m.mu.Lock()
	m.relays[id] = relay
	m.mu.Unlock()
	up()
	m.lapse()
	<-conn.Context().Done()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.relays[id] == relay {
		delete(m.relays, id)
	}
	return conn.Err()
}
