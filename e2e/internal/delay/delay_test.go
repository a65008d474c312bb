package delay_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/delay"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// The echo begins only once all has arrived, and far more is sent than sockets
// buffer: a proxy that slept for each read would take minutes.
func TestDelaysAndKeepsEveryByte(t *testing.T) {
	const roundTrip = 400 * time.Millisecond
	sent := make([]byte, 64<<20)
	_, _ = rand.Read(sent)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", testbed.FreeAddr())
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			all := make([]byte, len(sent))
			_, _ = io.ReadFull(conn, all)
			_, _ = conn.Write(all)
		}
	}()
	addr := testbed.FreeAddr()
	proxy, err := delay.Start(t.Context(), addr, listener.Addr().String(), roundTrip)
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()

	start := time.Now()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(start.Add(90 * time.Second))
	if _, err := conn.Write(sent); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(conn)
	if err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("got %d bytes back, of %d: %v", len(got), len(sent), err)
	}
	if took := time.Since(start); took < 2*roundTrip {
		t.Errorf("a handshake and an exchange took %s, less than two round trips", took)
	}
	if carried := proxy.Carried(); carried != 2*int64(len(sent)) {
		t.Errorf("counted %d bytes, want %d", carried, 2*len(sent))
	}
}
