package storage_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const marker = "Zq7hunter2xVw9Kp"

// tour moves the shared server, with its agent, from store to store.
type tour struct {
	t        *testing.T
	standing []string
	// flags name the present store.
	flags []string
}

func (r *tour) tool() fleettest.Tool {
	return fleettest.NewTool(r.t, server(r.t, shared.Server.DataDir).With(r.flags...))
}

// restart runs work while the server is down, and starts it with flags.
func (r *tour) restart(work func(), flags ...string) {
	r.t.Helper()
	fleettest.Check(r.t, shared.Server.Signal(os.Interrupt))
	fleettest.Check(r.t, shared.Server.Wait(r.t.Context()))
	work()
	r.flags, shared.Server.Command.Args = flags, slices.Concat(r.standing, flags)
	fleettest.Check(r.t, shared.Server.Start(r.t.Context()))
	fleettest.Check(r.t, shared.AwaitOnline(r.t.Context()))
}

// migrate moves the store, and starts the server on it with an empty data directory.
func (r *tour) migrate(flags ...string) {
	r.t.Helper()
	args := []string{"migrate"}
	for _, flag := range flags {
		args = append(args, strings.Replace(flag, "--", "--to-", 1))
	}
	r.restart(func() {
		fleettest.Mentions(r.t, r.tool().OK(args...), "Copied and verified")
		fleettest.Check(r.t, os.RemoveAll(shared.Server.DataDir))
	}, flags...)
}

func TestReleaseLivesOnThroughEveryDriver(t *testing.T) {
	a, ctx := newApp(t), t.Context()
	database, err := testbed.StartPostgres(ctx)
	fleettest.Check(t, err)
	defer database.Stop()
	url, err := database.NewDatabase(ctx)
	fleettest.Check(t, err)
	firstToken := fleettest.Admin(t, shared.Server).Token

	namespace := a.Namespace + "-server"
	on := func(flags ...string) []string {
		return append(flags, "--kubeconfig="+a.Kubeconfig, "--namespace="+namespace, "--key-secret=key")
	}
	r := &tour{t: t, standing: shared.Server.Command.Args}
	a.set(marker)
	revisions := 1
	for _, driver := range []struct {
		flags []string
		dump  func() []byte
	}{
		{on("--storage=postgres", "--postgres-url="+url), func() []byte { return decoded(postgresTool(t, "pg_dump", url)) }},
		{on("--storage=configmap"), func() []byte { return objects(t, "/api/v1", namespace, "configmaps") }},
		{on("--storage=secret"), func() []byte { return objects(t, "/api/v1", namespace, "secrets") }},
		{on("--storage=crd"), func() []byte { return objects(t, "/apis/storage.flotilla.sh/v1", namespace, "records") }},
	} {
		r.migrate(driver.flags...)
		revisions++
		a.set(fmt.Sprint(marker, revisions), "--description", marker)
		a.Flotilla.OK("plan", "app", a.chart, "--set", "value="+marker)
		fleettest.NewTool(t, a.Flotilla.WithEnv("FLOTILLA_TOKEN="+firstToken)).OK("get", "values", "app", "--revision", "1")
		fleettest.Mentions(t, r.tool().OK("rotate-key"), "root.key.until-")
		wantHidden(t, driver.dump(), a.Namespace, firstToken)
		if strings.Contains(driver.flags[0], "postgres") {
			revisions = restoreWithPostgresTools(r, a, url, revisions)
		}
	}
	wantDisplayed(t, namespace, a.Namespace, "app", float64(revisions), "deployed")

	backup := filepath.Join(t.TempDir(), "backup")
	r.tool().OK("backup", backup)
	fleettest.Mentions(t, r.tool().OK("verify"), "No faults")
	r.restart(func() { r.tool().OK("restore", backup, "--replace") }, r.flags...)
	r.restart(func() { r.tool().OK("migrate", "--to-storage=sqlite", "--to-key-file="+rootKey(), "--new-data-key") })
	a.Flotilla.OK("rollback", "app", "1")
	a.want(marker)

	log, err := os.ReadFile(shared.Server.Command.Log)
	if fleettest.Check(t, err); bytes.Contains(log, []byte(database.Password)) {
		t.Error("the database's password is in the log")
	}
}

// restoreWithPostgresTools loses a revision, which the server finds again in the cluster.
func restoreWithPostgresTools(r *tour, a *app, url string, revisions int) int {
	dump := filepath.Join(r.t.TempDir(), "dump")
	postgresTool(r.t, "pg_dump", url, "--format=custom", "--file="+dump)
	a.set("lost")
	r.restart(func() {
		postgresTool(r.t, "pg_restore", "--dbname="+url, "--clean", dump)
		r.tool().OK("raise-epoch")
	}, r.flags...)
	a.set("found")
	return revisions + 2
}

func postgresTool(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	path, err := testbed.PostgresTool(t.Context(), name)
	fleettest.Check(t, err)
	return []byte(fleettest.NewTool(t, fleet.Program{Path: path}).OK(args...))
}

func objects(t *testing.T, api, namespace, resource string) []byte {
	t.Helper()
	raw, err := shared.Clusters[0].Client.Discovery().RESTClient().Get().AbsPath(api, "namespaces", namespace, resource).DoRaw(t.Context())
	fleettest.Check(t, err)
	return decoded(raw)
}

// decoded adds to a dump the bytes of whatever it has in hex or base64.
func decoded(dump []byte) []byte {
	all := slices.Clone(dump)
	for _, text := range regexp.MustCompile(`[A-Za-z0-9+/=]{16,}`).FindAll(dump, -1) {
		all, _ = base64.StdEncoding.AppendDecode(all, text)
		all, _ = hex.AppendDecode(all, bytes.TrimPrefix(text, []byte("x")))
	}
	return all
}

func wantHidden(t *testing.T, dump []byte, visible, token string) {
	t.Helper()
	// The header is not encrypted, and has the name of the blob store in a value.
	if !bytes.Contains(dump, []byte(visible)) || !bytes.Contains(dump, []byte("\x06inline")) {
		t.Fatal("this is not the decoded store that has the release")
	}
	for _, text := range []string{marker, token, "kind: ConfigMap", "PRIVATE KEY", "\x28\xb5\x2f\xfd\x00", "\x1f\x8b\x08\x00\x00"} {
		if bytes.Contains(dump, []byte(text)) {
			t.Errorf("%q is readable", text)
		}
	}
}

// wantDisplayed asks for the table that kubectl get prints.
func wantDisplayed(t *testing.T, namespace string, cells ...any) {
	t.Helper()
	raw, err := shared.Clusters[0].Client.Discovery().RESTClient().Get().AbsPath("/apis/storage.flotilla.sh/v1/namespaces", namespace, "records").
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").DoRaw(t.Context())
	fleettest.Check(t, err)
	var table metav1.Table
	fleettest.Check(t, json.Unmarshal(raw, &table))
	want := append([]any{"release", fleet.GRPC.ClusterName()}, cells...)
	if !slices.ContainsFunc(table.Rows, func(row metav1.TableRow) bool { return slices.Equal(row.Cells[1:len(want)+1], want) }) {
		t.Errorf("no row of %d has %v", len(table.Rows), want)
	}
}
