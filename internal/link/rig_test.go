package link

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/digest"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// fault says which frames arrive when one is sent.
type fault func(frame []byte) [][]byte

// wire is one direction of a simulated carrier.
type wire struct {
	bytes atomic.Int64

	mu    sync.Mutex
	to    *Conn
	fault fault
}

func (w *wire) set(f fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = f
}

func (w *wire) send(frame *agentv1.Frame) error {
	data, err := proto.Marshal(frame)
	w.bytes.Add(int64(len(data)))
	w.mu.Lock()
	to, f := w.to, w.fault
	w.mu.Unlock()
	arriving := [][]byte{data}
	if f != nil {
		arriving = f(data)
	}
	for _, data := range arriving {
		to.ReceiveEncoded(data)
	}
	return err
}

// rig is both ends of a session.
type rig struct {
	*Client
	server, agent *Conn
	down, up      wire
	// stopAgent ends the context of Serve, and waits for it.
	stopAgent func()
}

func newRig(t *testing.T, target module.Cluster) *rig {
	t.Helper()
	r := &rig{}
	r.server, r.agent = NewConn(ServerSide, r.down.send), NewConn(AgentSide, r.up.send)
	r.down.to, r.up.to = r.agent, r.server
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		_, err := Introduce(ctx, r.agent, "v1.0.0", nil)
		if err == nil {
			err = Serve(ctx, r.agent, target, hclog.NewNullLogger())
		}
		r.agent.Close(err)
	})
	r.stopAgent = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(func() {
		r.stopAgent()
		r.server.Close(nil)
	})
	hello, err := AwaitAgent(ctx, r.server)
	check(t, err)
	r.Client = Welcome(r.server, hello)
	return r
}

// fake is a module whose Update is a function, and whose Lookup answers with
// the name. Its other methods panic.
type fake struct {
	module.Cluster
	update Verb
}

func (f fake) Update(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return f.update(ctx, cmd, events)
}

func (fake) Lookup(_ context.Context, req *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
	return &modulev1.LookupResult{Json: []byte(req.GetName())}, nil
}

// digests answers with the digest of each piece of content, as events and in the result.
func digests(_ context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	result := &modulev1.Result{}
	for _, content := range cmd.GetHelm().GetWrite().GetHead() {
		result.Warnings = append(result.Warnings, digest.Of(content.GetData()))
		events(&flotillav1.Event{Detail: &flotillav1.Event_Warning{Warning: digest.Of(content.GetData())}})
	}
	return result, nil
}

func untilCancelled(ctx context.Context, _ *modulev1.Command, _ module.Events) (*modulev1.Result, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// command returns one with so many pieces of content, which don't compress.
func command(seed byte, pieces, size int) *modulev1.Command {
	random, record := rand.NewChaCha8([32]byte{seed}), &modulev1.HelmRecord{}
	for range pieces {
		data := make([]byte, size)
		_, _ = random.Read(data)
		record.Head = append(record.Head, &modulev1.Content{Digest: digest.Of(data), Data: data})
	}
	return &modulev1.Command{Id: "c", Helm: &modulev1.HelmRecords{Write: record}}
}

// roundTrip sends a command to digests. A call that succeeds must be exact.
func (r *rig) roundTrip(t *testing.T, cmd *modulev1.Command) error {
	var events []string
	result, err := r.Update(t.Context(), cmd, func(event *flotillav1.Event) { events = append(events, event.GetWarning()) })
	if err != nil {
		return err
	}
	head := cmd.GetHelm().GetWrite().GetHead()
	if len(events) != len(head) || len(result.GetWarnings()) != len(head) {
		t.Errorf("%d events and %d answers for %d pieces", len(events), len(result.GetWarnings()), len(head))
		return nil
	}
	for i, content := range head {
		if events[i] != content.GetDigest() || result.GetWarnings()[i] != content.GetDigest() {
			t.Errorf("piece %d arrived altered or out of order", i)
		}
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t *testing.T, err error, reason flotillav1.Reason) {
	t.Helper()
	if !problem.Is(err, reason) {
		t.Errorf("got %v (%s), want %s", err, problem.ReasonOf(err), reason)
	}
}
