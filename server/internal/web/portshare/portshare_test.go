package portshare

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func running(t *testing.T) *Port {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	port := Split(listener)
	var run sync.WaitGroup
	run.Go(port.Run)
	t.Cleanup(func() {
		_ = port.GRPC.Close()
		run.Wait()
	})
	return port
}

func TestAFormThatNeverEndsIsGivenUp(t *testing.T) {
	// It only lends its certificate, and a client that trusts that.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	port, read := running(t), make(chan error)
	port.bodyPatience = time.Millisecond
	pages := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, err := io.ReadAll(r.Body)
		read <- err
	})
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		_ = port.ServeWeb(t.Context(), &tls.Config{Certificates: lender.TLS.Certificates}, pages, nil, hclog.NewNullLogger())
	})
	for _, h2 := range []bool{false, true} {
		transport := lender.Client().Transport.(*http.Transport).Clone()
		transport.ForceAttemptHTTP2 = h2
		body, more := io.Pipe()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+port.Web.Addr().String(), body)
		check(t, err)
		serving.Go(func() { _, _ = io.WriteString(more, "token=") })
		serving.Go(func() {
			if response, err := transport.RoundTrip(request); err == nil {
				response.Body.Close()
			}
		})
		if err := <-read; !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("with HTTP/2 %t, reading ended with %v", h2, err)
		}
		more.Close()
	}
}
