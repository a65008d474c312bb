package postgres

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

func TestRestartIsOnlyAPause(t *testing.T) {
	db, ctx := open(t, newDatabase(t)), t.Context()
	db.patience = 2 * time.Minute
	version, err := db.Records().Create(ctx, "k", driver.Record{Key: "a"})
	check(t, err)
	for _, stop := range []func(){server.Kill, server.Shutdown} {
		stop()
		done := make(chan error)
		go func() {
			var err error
			version, err = db.Records().Swap(ctx, "k", driver.Record{Key: "a", Version: version})
			done <- err
		}()
		check(t, errors.Join(server.Start(ctx), <-done))
	}
}

// wire carries connections to the server, and lets a test interfere with answers.
type wire struct {
	// intercept, if set, is run in place of passing on the answer to an UPDATE.
	// The connection is then cut.
	intercept atomic.Pointer[func()]
	silent    atomic.Bool
}

func (w *wire) answers(client io.Writer, database io.Reader) {
	for buffer := make([]byte, 1<<16); ; {
		n, err := database.Read(buffer)
		if err != nil {
			return
		}
		if strings.Contains(string(buffer[:n]), "UPDATE 1") {
			if intercept := w.intercept.Swap(nil); intercept != nil {
				(*intercept)()
				return
			}
		}
		if !w.silent.Load() {
			_, _ = client.Write(buffer[:n])
		}
	}
}

func throughWire(t *testing.T, url string) (*DB, *wire) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	w := &wire{}
	var group sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		group.Wait()
	})
	group.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			database, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Addr)
			if err != nil {
				client.Close()
				continue
			}
			group.Go(func() {
				defer database.Close()
				_, _ = io.Copy(database, client)
			})
			group.Go(func() {
				defer client.Close()
				w.answers(client, database)
			})
		}
	})
	return open(t, strings.Replace(url, server.Addr, listener.Addr().String(), 1)), w
}

func TestLostAnswerIsNeverAConflict(t *testing.T) {
	url, ctx := newDatabase(t), t.Context()
	db, wire := throughWire(t, url)
	other := open(t, url).Records()
	record := driver.Record{Key: "a"}
	var err error
	record.Version, err = other.Create(ctx, "k", record)
	check(t, err)

	wire.intercept.Store(new(func() {}))
	record.Version, err = db.Records().Swap(ctx, "k", record)
	if stored, _ := other.Get(ctx, "k", "a"); err != nil || stored.Version != record.Version || wire.intercept.Load() != nil {
		t.Fatalf("a write that was committed returned %q, %v; the record is at %q", record.Version, err, stored.Version)
	}

	wire.intercept.Store(new(func() {
		stored, _ := other.Get(ctx, "k", "a")
		_, _ = other.Swap(ctx, "k", stored)
	}))
	if _, err = db.Records().Swap(ctx, "k", record); err == nil || errors.Is(err, driver.ErrConflict) {
		t.Fatalf("a write that was committed and then replaced returned %v", err)
	}
}

func TestSilenceEndsACall(t *testing.T) {
	db, wire := throughWire(t, newDatabase(t))
	wire.silent.Store(true)
	db.patience = 200 * time.Millisecond
	_, err := db.Records().Kinds(t.Context())
	wantError(t, err, "no answer within 200ms")
	wire.silent.Store(false)
	db.patience = time.Minute
	_, err = db.Records().Kinds(t.Context())
	check(t, err)
}
