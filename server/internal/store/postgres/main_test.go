package postgres

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

var server *testbed.Postgres

func TestMain(m *testing.M) {
	var err error
	if server, err = testbed.StartPostgres(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer server.Stop()
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDatabase(t testing.TB) string {
	t.Helper()
	url, err := server.NewDatabase(t.Context())
	check(t, err)
	return url
}

func open(t testing.TB, url string) *DB {
	t.Helper()
	db, err := Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), server.Password) {
		t.Errorf("got %v, want an error with %q and without the password", err, text)
	}
}
