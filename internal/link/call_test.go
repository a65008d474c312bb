package link

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestLargeAndConcurrentCommands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: digests})
		var calls sync.WaitGroup
		for i, size := range []int{0, 1, chunkSize - 1, chunkSize, 3 * chunkSize, window, 6 << 20} {
			calls.Go(func() {
				if err := r.roundTrip(t, command(byte(i), 4, size)); err != nil {
					t.Errorf("pieces of %d bytes: %v", size, err)
				}
			})
		}
		calls.Wait()
		synctest.Wait()
		for _, c := range []*Conn{r.server, r.agent} {
			c.mu.Lock()
			if len(c.calls) != 0 || c.in.buffered != 0 || c.out.split != 0 {
				t.Errorf("side %d keeps %d calls, %d bytes in and %d out", c.side, len(c.calls), c.in.buffered, c.out.split)
			}
			c.mu.Unlock()
		}
	})
}

func TestContentTravelsOnlyIfLacking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 10 << 10
		r := newRig(t, fake{update: digests})
		cmd := command(1, 100, size)
		check(t, r.roundTrip(t, cmd))

		cmd.Helm.Write.Head[7] = command(2, 1, size).GetHelm().GetWrite().GetHead()[0]
		original, before := proto.CloneOf(cmd), r.down.bytes.Load()
		check(t, r.roundTrip(t, cmd))
		if sent := r.down.bytes.Load() - before; sent < size || sent > 2*size {
			t.Errorf("one new piece of %d bytes cost %d", size, sent)
		}
		if !proto.Equal(cmd, original) {
			t.Error("the caller's command was changed")
		}
	})
}

func TestAgentAsksForWhatItLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: digests})
		cmd := command(1, 3, 100)
		cmd.Helm.Write.Head = append(cmd.Helm.Write.Head, cmd.Helm.Write.Head[0])
		leaveOut(cmd, r.sent) // The server now believes that it has sent these.
		check(t, r.roundTrip(t, cmd))
	})
}

func TestContentMustMatchItsDigest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: digests})
		cmd := command(1, 1, 100)
		cmd.Helm.Write.Head[0].Data[0]++
		wantReason(t, r.roundTrip(t, cmd), problem.Invalid)
		check(t, r.roundTrip(t, command(1, 1, 100)))
	})
}

func TestSmallCallOvertakesALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: digests})
		r.down.set(func(frame []byte) [][]byte {
			time.Sleep(time.Second) // So the large call takes a minute, with no room for heartbeats.
			return [][]byte{frame}
		})
		large := make(chan error)
		go func() { large <- r.roundTrip(t, command(1, 1, 60*chunkSize)) }()
		time.Sleep(5 * time.Second)

		began := time.Now()
		_, err := r.Lookup(t.Context(), &modulev1.LookupRequest{Name: "x"})
		if err != nil || time.Since(began) > 3*time.Second {
			t.Errorf("the small call took %s: %v", time.Since(began), err)
		}
		check(t, <-large)
		r.down.set(nil)
	})
}

func TestCancellingReachesTheAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := make(chan struct{})
		r := newRig(t, fake{update: func(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
			defer close(stopped)
			return untilCancelled(ctx, cmd, events)
		}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := r.Update(ctx, command(1, 0, 0), nil)
		wantReason(t, err, problem.Unavailable)
		<-stopped
		check(t, r.server.Err())
	})
}

func TestFailureEndsOneCall(t *testing.T) {
	for name, test := range map[string]struct {
		result *modulev1.Result
		err    error
		want   flotillav1.Reason
	}{
		"problem":         {err: problem.New(problem.Superseded, "newer"), want: problem.Superseded},
		"oversized reply": {result: &modulev1.Result{HelmRecordUid: strings.Repeat("x", MaxReply)}, want: problem.Limit},
		"invalid UTF-8":   {result: &modulev1.Result{HelmRecordUid: "\xff"}, want: problem.Internal},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, fake{update: func(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error) {
					return test.result, test.err
				}})
				wantReason(t, r.roundTrip(t, command(1, 0, 0)), test.want)
				_, err := r.Lookup(t.Context(), &modulev1.LookupRequest{})
				check(t, err)
			})
		})
	}
}

func TestPanicFailsOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: digests})
		_, err := r.Delete(t.Context(), command(1, 0, 0), nil)
		wantReason(t, err, problem.Internal)
		check(t, r.roundTrip(t, command(1, 1, 1)))
	})
}

func TestStoppingAgentSendsItsLastReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: func(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
			<-ctx.Done()
			return digests(ctx, cmd, events)
		}})
		time.AfterFunc(time.Minute, r.stopAgent)
		check(t, r.roundTrip(t, command(1, 2000, 1)))
	})
}

func TestDecodingIsBounded(t *testing.T) {
	const limit = 1 << 20
	for name, message := range map[string]proto.Message{
		"swelling":    &modulev1.Result{HelmRecordUid: strings.Repeat("x", 2*limit)},
		"many fields": &modulev1.Result{Inventory: &modulev1.Inventory{Items: make([]*modulev1.Item, limit/4)}},
	} {
		out, err := encode(message, MaxReply)
		check(t, err)
		if err := decode(arrival{pieces: [][]byte{out.data}, compressed: out.compressed}, &modulev1.Result{}, limit); !problem.Is(err, problem.Limit) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAgentOfAnOlderProtocolIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := NewConn(ServerSide, func(*agentv1.Frame) error { return nil })
		defer server.Close(nil)
		server.Receive(&agentv1.Frame{Sequence: 1, Hello: &agentv1.Hello{Protocol: OldestProtocol - 1}})
		_, err := AwaitAgent(t.Context(), server)
		wantReason(t, err, problem.Invalid)
	})
}
