package objects

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// faulty is fake-gcs-server behind a proxy that answers the next requests itself.
type faulty struct {
	*Bucket
	status, faults, requests atomic.Int32
}

func newFaulty(t *testing.T) *faulty {
	server, f := start(t, GCS), &faulty{}
	target, err := url.Parse(server.Flags["blob-endpoint"])
	check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requests.Add(1)
		if f.faults.Add(-1) < 0 {
			forward.ServeHTTP(w, r)
		} else {
			w.WriteHeader(int(f.status.Load()))
		}
	}))
	t.Cleanup(proxy.Close)
	f.Bucket = open(t, server.Args("--blob-endpoint="+proxy.URL)...)
	return f
}

func (f *faulty) fail(status, times int32) {
	f.status.Store(status)
	f.faults.Store(times)
	f.requests.Store(0)
}

func TestOnlyWhatMayPassIsRetried(t *testing.T) {
	t.Parallel()
	f, ctx := newFaulty(t), t.Context()
	for _, status := range []int32{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		f.fail(status, 2)
		check(t, f.Put(ctx, "key", []byte("data")))
	}
	for status, want := range map[int32]int32{http.StatusInternalServerError: attempts, http.StatusForbidden: 1} {
		f.fail(status, 100)
		if _, err := f.Get(ctx, "key"); err == nil || errors.Is(err, driver.ErrNotFound) || f.requests.Load() != want {
			t.Errorf("status %d gave %v after %d requests, want a failure after %d", status, err, f.requests.Load(), want)
		}
	}
	wantError(t, f.Delete(ctx, "key"), "gcs://flotilla")
}

func TestSilenceEndsInAnError(t *testing.T) {
	t.Parallel()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	for _, args := range [][]string{
		{"--blob-store=s3", "--blob-endpoint=" + silent.URL, "--s3-access-key-id=id", "--s3-secret-access-key=secret"},
		{"--blob-store=swift", "--swift-auth-url=" + silent.URL + "/v1.0", "--swift-username=user", "--swift-password=secret"},
	} {
		_, err := Open(t.Context(), configure(t, append(args, "--blob-container=c", "--blob-timeout=300ms")...))
		wantError(t, err, "no answer within 300ms")
	}
}

func TestSignatureStaysOutOfErrors(t *testing.T) {
	t.Parallel()
	_, err := Open(t.Context(), configure(t, "--blob-store=azure", "--blob-container=c", "--blob-endpoint=http://"+testbed.FreeAddr(), "--azure-sas-token=sv=2024&sig=hush%2Bhush&sp=r"))
	if wantError(t, err, "it is unavailable"); strings.Contains(err.Error(), "hush") {
		t.Errorf("the signature is in %v", err)
	}
}
