package storage_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/e2e/internal/fixture"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// serveFixture checks that a fixture restores as a backup, and starts a server on it as a store.
func serveFixture(t *testing.T, folder string) *fixture.Server {
	t.Helper()
	s, err := fixture.Serve(t.Context(), folder, t.TempDir())
	fleettest.Check(t, err)
	t.Cleanup(s.Kill)
	fleettest.Mentions(t, server(t, s.DataDir).OK("verify"), "No faults")

	backup := t.TempDir()
	fleettest.Check(t, os.CopyFS(backup, os.DirFS(folder)))
	server(t, filepath.Join(backup, "restored")).OK("restore", filepath.Join(backup, "flotilla.db"), "--key-file", filepath.Join(backup, "root.key"))
	return s
}

func TestFixturesAnswerAsTheyDid(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"format1-rollouts", "format2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := filepath.Join("testdata", name)
			answers, err := fixture.Answers(folder)
			fleettest.Check(t, err)
			s := serveFixture(t, folder)
			// At once, as a server that has just started gives a missing agent a moment.
			outputs := make([]json.RawMessage, len(answers))
			var group errgroup.Group
			for i, answer := range answers {
				group.Go(func() (err error) {
					outputs[i], err = s.Ask(t.Context(), answer)
					return err
				})
			}
			fleettest.Check(t, group.Wait())
			for i, answer := range answers {
				var then, now any
				fleettest.Check(t, json.Unmarshal(answer.Output, &then))
				fleettest.Check(t, json.Unmarshal(outputs[i], &now))
				wantKept(t, strings.Join(answer.Args, " ")+": ", then, now)
			}
		})
	}
}

// wantKept allows only new keys to set two JSON values apart.
func wantKept(t *testing.T, path string, then, now any) {
	t.Helper()
	switch then := then.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range then {
			wantKept(t, path+"."+key, value, now[key])
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(then) {
			t.Errorf("%s has %d items, and had %d", path, len(now), len(then))
			return
		}
		for i := range then {
			wantKept(t, fmt.Sprintf("%s[%d]", path, i), then[i], now[i])
		}
	default:
		if then != now {
			t.Errorf("%s is %.200v, and was %.200v", path, now, then)
		}
	}
}

func TestFormat1(t *testing.T) {
	t.Parallel()
	cli := serveFixture(t, "testdata/format1").CLI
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
}
