package portshare

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// ServeWeb serves the web side until ctx ends, and returns after its last
// request. A gRPC client that greets as a browser does, as some proxies do, is
// passed to rpc; a grpc.Server must not be stopped gracefully while it has one.
func (p *Port) ServeWeb(ctx context.Context, secure *tls.Config, pages, rpc http.Handler, log hclog.Logger) error {
	var serving sync.RWMutex
	server := &http.Server{
		TLSConfig: secure, ReadHeaderTimeout: greetingPatience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 128 << 10,
		HTTP2: &http.HTTP2Config{SendPingTimeout: Silence, PingTimeout: Silence, MaxConcurrentStreams: MaxStreams},
		// Browsers break off handshakes all the time, as over an authority they don't know.
		ErrorLog:    log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !serving.TryRLock() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			defer serving.RUnlock()
			if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
				rpc.ServeHTTP(w, r)
				return
			}
			// Only a stream may take for ever. Both protocols support deadlines.
			control := http.NewResponseController(w)
			_ = control.SetWriteDeadline(time.Now().Add(10 * time.Minute))
			// The end of a body lifts this. With none, HTTP/1 would cancel a slow action at it.
			if r.ContentLength != 0 {
				_ = control.SetReadDeadline(time.Now().Add(p.bodyPatience))
			}
			pages.ServeHTTP(w, r)
		}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.ServeTLS(p.Web, "", "")
	_ = server.Close()
	// It stays locked, for requests that have been read and have not begun.
	serving.Lock()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
