package postgres

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver/drivertest"
)

func TestConformance(t *testing.T) {
	db := open(t, newDatabase(t))
	emptied := func(t *testing.T) *DB {
		_, err := db.pool.Exec(t.Context(), `TRUNCATE flotilla_records, flotilla_blobs`)
		check(t, err)
		return db
	}
	drivertest.Records(t, func(t *testing.T) driver.Records { return emptied(t).Records() })
	drivertest.Blobs(t, func(t *testing.T) driver.Blobs { return emptied(t).Blobs() })
}

func TestServersMigrateAtOnce(t *testing.T) {
	url := newDatabase(t) + "&pool_max_conns=1"
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() {
			if db, err := Open(t.Context(), url); err != nil {
				t.Error(err)
			} else {
				db.Close()
			}
		})
	}
	group.Wait()
}

func TestRefusals(t *testing.T) {
	url, newer := newDatabase(t), newDatabase(t)
	_, err := open(t, newer).pool.Exec(t.Context(), `INSERT INTO flotilla_schema (version_id, is_applied) VALUES (99, true)`)
	check(t, err)
	secret := server.Password
	for url, want := range map[string]string{
		newer: "its schema has version 99",
		strings.Replace(url, secret, secret+"x", 1):                               "password authentication failed",
		strings.Replace(url, "/test_", "/absent_", 1):                             "does not exist",
		strings.Replace(url, server.Addr, testbed.FreeAddr(), 1):                  "connection refused",
		strings.Replace(url, secret, "%zz"+secret, 1):                             "malformed",
		url + "&connect_timeout=soon":                                             "malformed",
		"host=127.0.0.1 password='" + secret:                                      "malformed",
		"postgres://127.0.0.1:1/" + secret + "@" + server.Addr:                    "malformed",
		strings.Replace(url, "disable", "verify-full&sslrootcert=/absent.pem", 1): "/absent.pem: no such file",
	} {
		_, err := Open(t.Context(), url)
		wantError(t, err, want)
		_, err = Snapshot(t.Context(), url)
		wantError(t, err, want)
	}
	_, err = Snapshot(t.Context(), url)
	wantError(t, err, "holds no Flotilla store")
}

func TestSnapshotSeesOneMoment(t *testing.T) {
	url, ctx := newDatabase(t), t.Context()
	db := open(t, url)
	check(t, db.Blobs().Put(ctx, "before", nil))
	frozen, err := Snapshot(ctx, url)
	check(t, err)
	defer frozen.Close()
	check(t, errors.Join(db.Blobs().Put(ctx, "after", nil), db.Blobs().Delete(ctx, "before")))
	if keys, err := frozen.Blobs().Keys(ctx, "", 9); err != nil || len(keys) != 1 || keys[0] != "before" {
		t.Errorf("got %q, %v", keys, err)
	}
}

func BenchmarkRecords(b *testing.B) {
	durable, err := testbed.StartPostgres(b.Context(), "fsync=on", "shared_buffers=128MB")
	check(b, err)
	b.Cleanup(durable.Stop)
	url, err := durable.NewDatabase(b.Context())
	check(b, err)
	drivertest.Benchmark(b, open(b, url).Records(), 50000)
}
