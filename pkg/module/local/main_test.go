package local_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/moduletest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/module/conformance"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
)

// cluster is an API server without controllers.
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

// newModule returns a module that shares nothing but the cluster with any other,
// as if it were in another process.
func newModule(t *testing.T, config *rest.Config) *local.Module {
	t.Helper()
	m, err := local.New(config, local.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newRelease(t *testing.T) *moduletest.Release {
	t.Helper()
	t.Parallel()
	return moduletest.New(t, newModule(t, cluster.Config), cluster.Config)
}

func TestConformance(t *testing.T) {
	conformance.Run(t, newModule(t, cluster.Config), cluster.Config)
	conformance.RunCaller(t, newModule(t, cluster.Config), cluster.Config)
}
