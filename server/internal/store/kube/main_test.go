package kube

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

var cluster *testbed.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = testbed.Start(context.Background(), testbed.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer cluster.Stop()
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must takes a call's two results, and panics on an error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fresh returns a namespace that doesn't exist yet.
func fresh(config *rest.Config) *Namespace {
	return must(NewNamespace(config, "test-"+strings.ToLower(rand.Text())))
}

func open(t testing.TB, resource Resource) *DB {
	return must(Open(t.Context(), fresh(cluster.Config), resource))
}
