// Package wire joins connections, for the proxies of the tests.
package wire

import (
	"context"
	"io"
	"net"
	"net/http"
)

// Join copies in both directions until either end or ctx ends, and closes both.
func Join(ctx context.Context, near, far io.ReadWriteCloser) {
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	back := make(chan struct{})
	go func() {
		defer close(back)
		defer hangUp()
		_, _ = io.Copy(near, far)
	}()
	_, _ = io.Copy(far, near)
	hangUp()
	<-back
}

// Splice joins a connection to an address, or closes it if that can't be reached.
func Splice(ctx context.Context, near io.ReadWriteCloser, address string) {
	far, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		_ = near.Close()
		return
	}
	Join(ctx, near, far)
}

// Tunnel answers a proxy's CONNECT request by joining it to an address.
func Tunnel(ctx context.Context, w http.ResponseWriter, address string) {
	far, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer far.Close()
	if near, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		Join(ctx, near, far)
	}
}
