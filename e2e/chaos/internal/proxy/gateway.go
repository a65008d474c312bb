package proxy

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// Gateway ends TLS with a certificate of its own, which its clients must be told
// to trust, and passes each HTTP/2 request to a transport. It suits both
// Kubernetes and gRPC. If the transport fails, the client's connection breaks,
// as it would have without the gateway.
type Gateway struct {
	// Cable is the way in.
	*Cable
	// Certificate is in PEM.
	Certificate []byte

	server *httptest.Server
}

type connKey struct{}

// NewGateway starts a gateway to the HTTPS server at an address. The caller
// must Close it.
func NewGateway(ctx context.Context, target string, transport http.RoundTripper) (*Gateway, error) {
	quiet := log.New(io.Discard, "", 0)
	reverse := &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "https", Host: target}) },
		Transport:      transport,
		FlushInterval:  -1,
		ModifyResponse: moveStatusToTrailer,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:       quiet,
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answered := false
		defer func() {
			if !answered && r.Context().Err() == nil {
				_ = r.Context().Value(connKey{}).(net.Conn).Close()
			}
		}()
		reverse.ServeHTTP(w, r)
		answered = true
	}))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = quiet
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	server.StartTLS()

	cable, err := NewCable(ctx, server.Listener.Addr().String())
	if err != nil {
		server.Close()
		return nil, err
	}
	return &Gateway{
		Cable:       cable,
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		server:      server,
	}, nil
}

// moveStatusToTrailer keeps a gRPC refusal intact. It comes as headers that end
// the stream, which a reverse proxy can't send.
func moveStatusToTrailer(response *http.Response) error {
	for _, key := range []string{"Grpc-Status", "Grpc-Message", "Grpc-Status-Details-Bin"} {
		if values, ok := response.Header[key]; ok {
			if response.Trailer == nil {
				response.Trailer = http.Header{}
			}
			response.Trailer[key] = values
			delete(response.Header, key)
		}
	}
	return nil
}

// Close returns once no request is being served.
func (g *Gateway) Close() {
	g.Cable.Close()
	g.server.Close()
}
