package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestMain(m *testing.M) {
	if err := withServer(context.Background(), func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

// withServer runs the examples in the data directory of a real server, whose
// cluster edge-1 is a real control plane, beside a packaged chart.
func withServer(ctx context.Context, run func()) error {
	root, rootErr := testbed.Root()
	helm, helmErr := testbed.Tool("helm")
	program, buildErr := testbed.Build(ctx, "flotilla-server")
	dir, dirErr := os.MkdirTemp("", "flotilla-examples-")
	defer os.RemoveAll(dir)
	if err := errors.Join(rootErr, helmErr, buildErr, dirErr); err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, helm, "package", filepath.Join(root, "examples/charts/storefront"), "-d", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("helm package: %w\n%s", err, out)
	}
	cluster, err := testbed.Start(ctx, testbed.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	server, err := testbed.Command{Path: program, Log: filepath.Join(dir, "log"), Args: []string{
		"--data-dir", dir, "--listen", testbed.FreeAddr(), "--probe-listen", testbed.FreeAddr(), "--nats-listen=",
		"--local-cluster", "edge-1", "--kubeconfig", cluster.Kubeconfig,
	}}.Start()
	if err != nil {
		return err
	}
	defer server.Kill()
	if err := errors.Join(os.Chdir(dir), server.Await(ctx, online)); err != nil {
		return err
	}
	run()
	return nil
}

func online(ctx context.Context) error {
	if _, err := os.Stat("admin.yaml"); err != nil {
		return err
	}
	c := dial()
	defer c.Close()
	found, err := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: "edge-1"})
	if state := found.GetCluster().GetState(); err == nil && state != flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
		return fmt.Errorf("edge-1 is %s", state)
	}
	return err
}

func dial() *client.Client {
	var config client.Config
	text, readErr := os.ReadFile("admin.yaml")
	yamlErr := yaml.Unmarshal(text, &config)
	c, err := client.New(config)
	if err := errors.Join(readErr, yamlErr, err); err != nil {
		log.Panic(err)
	}
	return c
}
