package link

import (
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func marshal(f *testing.F, message proto.Message) []byte {
	data, err := proto.Marshal(message)
	if err != nil {
		f.Fatal(err)
	}
	return data
}

// FuzzFrames gives one side of a session, with a call open, two frames that its
// peer never sent. The call must end, and nothing may panic or be left running.
func FuzzFrames(f *testing.F) {
	frame := func(sequence uint64, chunk *agentv1.Chunk) []byte {
		return marshal(f, &agentv1.Frame{Sequence: sequence, Chunks: []*agentv1.Chunk{chunk}})
	}
	result := marshal(f, &agentv1.Reply{Body: &agentv1.Reply_Result{Result: &modulev1.Result{Warnings: []string{"w"}}}})
	missing := marshal(f, &agentv1.Reply{Body: &agentv1.Reply_Missing{Missing: &agentv1.Missing{Digests: []string{"x"}}}})
	request := marshal(f, &agentv1.Request{Body: &agentv1.Request_Update{Update: command(1, 2, 8)}})
	f.Add(true, frame(2, &agentv1.Chunk{Call: 1, Data: result[:2], More: true}), frame(3, &agentv1.Chunk{Call: 1, Data: result[2:]}))
	f.Add(true, frame(2, &agentv1.Chunk{Call: 1, Data: missing}), frame(3, &agentv1.Chunk{Call: 2, Open: true}))
	f.Add(true, frame(2, &agentv1.Chunk{Call: 1, Data: result, Compressed: true}), marshal(f, &agentv1.Frame{Sequence: 3, Received: 1 << 40}))
	f.Add(true, frame(2, &agentv1.Chunk{Call: 1, Cancel: true}), marshal(f, &agentv1.Frame{Sequence: 3, Hello: &agentv1.Hello{}}))
	f.Add(false, frame(3, &agentv1.Chunk{Call: 2, Open: true, Data: request}), frame(4, &agentv1.Chunk{Call: 2, Cancel: true}))

	f.Fuzz(func(t *testing.T, toServer bool, first, second []byte) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, fake{update: untilCancelled})
			synctest.Wait()
			ended := make(chan error)
			go func() {
				_, err := r.Update(t.Context(), command(1, 1, 8), nil)
				ended <- err
			}()
			synctest.Wait()
			r.up.set(lose)
			victim := r.agent
			if toServer {
				victim = r.server
			}
			victim.ReceiveEncoded(first)
			victim.ReceiveEncoded(second)
			select {
			case <-ended:
			case <-time.After(2 * detection):
				t.Fatal("the call outlived its link")
			}
		})
	})
}

func FuzzDecode(f *testing.F) {
	out, err := encode(&modulev1.Result{Warnings: make([]string, compressFrom)}, MaxReply)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(out.data, true)
	f.Add(marshal(f, &agentv1.Reply{Body: &agentv1.Reply_Result{Result: &modulev1.Result{Wrote: true}}}), false)
	f.Fuzz(func(t *testing.T, data []byte, compressed bool) {
		err := decode(arrival{pieces: [][]byte{data}, compressed: compressed}, &agentv1.Reply{}, 2048)
		if err != nil && !problem.Is(err, problem.Invalid) && !problem.Is(err, problem.Limit) {
			t.Errorf("%v is not the sender's fault", err)
		}
	})
}
