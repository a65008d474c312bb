package tunnel

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const testSpace = Space("test")

// rig is a real NATS server, in the test's process, with one listener.
type rig struct {
	t        *testing.T
	server   *server.Server
	listener *Listener
}

func newRig(t *testing.T) *rig {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	r := &rig{t: t, server: s}
	r.check(err)
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS is not ready")
	}
	r.listener = r.listen("first")
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) client() *nats.Conn {
	client, err := nats.Connect("", nats.InProcessServer(r.server), nats.Timeout(time.Minute))
	r.check(err)
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) listen(name string) *Listener {
	l, err := Listen(r.client(), testSpace, name)
	r.check(err)
	r.check(l.client.Flush())
	return l
}

func (r *rig) open(l *Listener, caller string) (near, far *conn) {
	r.t.Helper()
	accepted := make(chan net.Conn, 1)
	go func() {
		c, _ := l.Accept()
		accepted <- c
	}()
	dialled, err := Dial(r.t.Context(), r.client(), testSpace, caller, Anyone)
	r.check(err)
	near, far = dialled.(*conn), (<-accepted).(*conn)
	r.check(errors.Join(near.SetDeadline(time.Now().Add(time.Minute)), far.SetDeadline(time.Now().Add(time.Minute))))
	return near, far
}

func (r *rig) wantEnd(c *conn, data, reason string) {
	r.t.Helper()
	if got, err := io.ReadAll(c); string(got) != data || err == nil || !strings.Contains(err.Error(), reason) {
		r.t.Errorf("read %q and %v, want %q and %q", got, err, data, reason)
	}
}

func TestBytesArriveWholeUpToTheClose(t *testing.T) {
	r := newRig(t)
	near, far := r.open(r.listener, "a")
	sent := make([]byte, 3<<20)
	_, _ = rand.Read(sent)
	_, err := near.Write(sent)
	r.check(errors.Join(err, near.Close()))
	if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("read %d of %d bytes: %v", len(got), len(sent), err)
	}
}

func TestARepeatIsDroppedAndAGapEnds(t *testing.T) {
	r := newRig(t)
	near, far := r.open(r.listener, "a")
	for _, message := range [][]byte{encode(kindData, 1, []byte("a")), encode(kindData, 1, []byte("x")), nil, []byte("junk"), encode(kindOpen, 0, nil),
		encode(kindData, 2, []byte("b")), encode(kindData, 4, []byte("d")), encode(kindData, 3, []byte("c"))} {
		r.check(near.client.Publish(near.other, message))
	}
	r.wantEnd(far, "ab", "lost or delayed message 3")
}

func TestAWriteShowsThatTheOtherEndDied(t *testing.T) {
	r := newRig(t)
	near, far := r.open(r.listener, "a")
	near.client.Close()
	r.wantEnd(near, "", "NATS closed")
	for _, err := far.Write([]byte("x")); err == nil; _, err = far.Write([]byte("x")) {
		r.check(far.client.Flush())
	}
	r.wantEnd(far, "", "nobody listens")
}

func TestLimits(t *testing.T) {
	r := newRig(t)
	near, far := r.open(r.listener, "greedy")
	r.check(near.SetReadDeadline(time.Now()))
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past its deadline gave %v", err)
	}
	_, err := near.Write(make([]byte, maxUnread+1))
	r.check(err)
	<-far.ctx.Done()

	for range maxPerCaller - 1 {
		r.open(r.listener, "greedy")
	}
	if _, err := Dial(t.Context(), r.client(), testSpace, "greedy", Anyone); err == nil || !strings.Contains(err.Error(), "limit of 32") {
		t.Errorf("a tunnel over one caller's share gave %v", err)
	}
	r.open(r.listener, "modest")
	r.check(far.Close())
	r.open(r.listener, "greedy")
}

func TestManyNamesGetNoMoreThanTheListenersLimit(t *testing.T) {
	r := newRig(t)
	for i := range maxTunnels {
		if !r.listener.open(strconv.Itoa(i), "id") {
			t.Fatalf("tunnel %d was refused", i)
		}
	}
	taken := <-r.listener.accepted
	if r.listener.open("last", "id") {
		t.Error("a tunnel over the limit was opened")
	}
	r.check(taken.Close())
	if !r.listener.open("last", "id") {
		t.Error("a closed tunnel still counts")
	}
}

func TestAnUnfitListenerLeavesCallersToAnother(t *testing.T) {
	r := newRig(t)
	asked := make(chan struct{}, 1)
	r.listener.PassWhile(func() error {
		asked <- struct{}{}
		return errors.New("unfit")
	})
	dialled, client := make(chan error), r.client()
	go func() {
		_, err := Dial(t.Context(), client, testSpace, "a", Anyone)
		dialled <- err
	}()
	<-asked
	second := r.listen("second")
	r.check(r.listener.Close())
	_, err := second.Accept()
	r.check(errors.Join(err, <-dialled))
}

func TestAClosedListenerKeepsItsTunnelsAndGetsNoMore(t *testing.T) {
	r := newRig(t)
	near, far := r.open(r.listener, "a")
	r.check(errors.Join(r.listener.Close(), r.listener.client.Flush()))
	if _, err := Dial(t.Context(), r.client(), testSpace, "a", Anyone); err == nil || !strings.Contains(err.Error(), "no server listens") {
		t.Errorf("dialling nobody gave %v", err)
	}
	r.open(r.listen("second"), "a")
	_, err := near.Write([]byte("x"))
	r.check(err)
	_, err = io.ReadFull(far, make([]byte, 1))
	r.check(err)
}
