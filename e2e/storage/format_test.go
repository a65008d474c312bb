package storage_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestFormat1(t *testing.T) {
	dir := t.TempDir()
	dataDir := filepath.Dir(fleet.AdminConfig(dir))
	fleettest.Check(t, os.CopyFS(dataDir, os.DirFS("testdata/format1")))
	database, key := filepath.Join(dataDir, "flotilla.db"), filepath.Join(dataDir, "root.key")
	server(t, filepath.Join(dir, "restored")).OK("restore", database, "--key-file", key)

	process, err := testbed.Command{Path: shared.Server.Command.Path, Log: filepath.Join(dir, "server.log"), Args: []string{
		"--data-dir", dataDir, "--operation-retention", "876000h",
		"--listen", testbed.FreeAddr(), "--nats-listen", testbed.FreeAddr(), "--probe-listen", testbed.FreeAddr(),
	}}.Start()
	fleettest.Check(t, err)
	defer process.Kill()
	cli := shared.CLI.WithEnv("FLOTILLA_CONFIG=" + fleet.AdminConfig(dir))
	fleettest.Check(t, process.Await(t.Context(), func(ctx context.Context) error {
		_, err := cli.Run(ctx, "cluster", "list")
		return err
	}))

	flotilla := fleettest.NewTool(t, cli)
	shop := fleettest.NewTool(t, cli.With("--cluster", "via-grpc", "-n", "shop"))
	manifest, err := os.ReadFile("testdata/format1/manifest.yaml")
	fleettest.Check(t, err)
	for _, pair := range [][2]string{
		{fleettest.History(shop, "web"), "1 superseded, 2 superseded, 3 deployed"},
		{fleettest.History(shop, "gone"), "1 uninstalled"},
		{shop.OK("get", "manifest", "web", "--revision", "2"), string(manifest)},
		{strings.TrimSpace(shop.OK("get", "values", "web", "--revision", "2", "-o", "yaml")), "replicas: 5\nvisitors: 1000000"},
	} {
		if got, want := pair[0], pair[1]; got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	fleettest.Mentions(t, shop.OK("history", "web"), "more replicas", "storefront-")
	fleettest.Mentions(t, flotilla.OK("cluster", "list"), "offline", "env=prod", "spare", "pending", "env=test")
	fleettest.Mentions(t, flotilla.OK("operation", "list"), "upgrade", "rollback", "uninstall")
	fleettest.Mentions(t, server(t, dataDir).OK("verify"), "No faults")
}
