package storage_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestBackupsOfABusyServerAreSound(t *testing.T) {
	a, live := newApp(t), server(t, shared.Server.DataDir)
	a.set("0")
	for i := 1; i <= 3; i++ {
		upgrade := a.Flotilla.Command(t.Context(), a.upgrade(fmt.Sprint(i))...)
		fleettest.Check(t, upgrade.Start())
		backup := backUp(t)
		fleettest.Mentions(t, live.OK("verify"), "No faults")
		fleettest.Mentions(t, live.OK("verify", backup), "No faults")
		fleettest.Check(t, upgrade.Wait())
	}
	a.want("3")
}

func TestABackupOnStandardOutputIsAllThatIsThere(t *testing.T) {
	live, dir := server(t, shared.Server.DataDir), t.TempDir()
	fleettest.Files{"piped.db": live.OK("backup", "-")}.Write(t, dir)
	fleettest.Mentions(t, live.OK("verify", filepath.Join(dir, "piped.db")), "No faults")
}

func TestBackupAndKeyAreAllThatANewMachineNeeds(t *testing.T) {
	a, dir := newApp(t), shared.Server.DataDir
	a.set("one")
	a.set("two")
	backup := backUp(t)
	fleettest.Mentions(t, server(t, dir).Fails("backup", backup), "exists")
	fleettest.Mentions(t, server(t, dir).Fails("restore", backup, "--replace"), "another flotilla-server")

	fleettest.WhileDown(t, shared, func() {
		fleettest.Mentions(t, server(t, dir).Fails("restore", backup), "already holds a store", "--replace")
		lost := filepath.Join(t.TempDir(), "lost")
		fleettest.Check(t, os.Rename(dir, lost))
		fleettest.Mentions(t, server(t, dir).Fails("restore", backup), "root.key is missing")
		fleettest.Check(t, os.Mkdir(dir, 0o700))
		fleettest.Check(t, os.Rename(filepath.Join(lost, "root.key"), rootKey()))
		server(t, dir).OK("restore", backup)
	})
	a.WantHistory("app", "1 superseded, 2 deployed")
	a.Flotilla.OK("rollback", "app", "1")
	a.want("one")
}

func TestServerRefusesToStart(t *testing.T) {
	start := func(args ...string) string {
		t.Helper()
		return server(t, shared.Server.DataDir).Fails(append(args,
			"--listen", testbed.FreeAddr(), "--nats-listen", testbed.FreeAddr(), "--probe-listen", testbed.FreeAddr())...)
	}
	fleettest.Mentions(t, start(), "another flotilla-server is using the data directory")
	fleettest.WhileDown(t, shared, func() {
		key := filepath.Join(t.TempDir(), "other.key")
		fleettest.Mentions(t, start("--key-file", key), key+" is missing")
		if _, err := os.Stat(key); err == nil {
			t.Error("a key was made for a store that has one")
		}
		fleettest.Check(t, os.WriteFile(key, []byte(base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600))
		fleettest.Mentions(t, start("--key-file", key), key+" is not the root key")
		fleettest.Mentions(t, server(t, shared.Server.DataDir).Fails("verify", "--key-file", key), key+" is not the root key")
	})
}

func TestNothingIsReadableInTheFiles(t *testing.T) {
	const password = "Zq7hunter2xVw9Kp"
	a := newApp(t)
	a.set(password, "--description", password)
	// The magic numbers of zstd and gzip would give away content that is only compressed.
	hidden := []string{password, fleettest.Admin(t, shared.Server).Token, "kind: ConfigMap", "PRIVATE KEY", "\x28\xb5\x2f\xfd\x00", "\x1f\x8b\x08\x00\x00"}

	database := filepath.Join(shared.Server.DataDir, "flotilla.db")
	var files []byte
	for _, path := range []string{database, database + "-wal", backUp(t)} {
		data, err := os.ReadFile(path)
		fleettest.Check(t, err)
		files = append(files, data...)
	}
	if !bytes.Contains(files, []byte(a.Namespace)) {
		t.Fatal("these are not the files that have the release")
	}
	for _, text := range hidden {
		if bytes.Contains(files, []byte(text)) {
			t.Errorf("%q is readable", text)
		}
	}
}

func TestDamagedBackupIsNotRestored(t *testing.T) {
	a := newApp(t)
	a.set("one")
	backup := backUp(t)
	data, err := os.ReadFile(backup)
	fleettest.Check(t, err)
	// The file stays well-formed, but the release's record is now under another name.
	fleettest.Check(t, os.WriteFile(backup, bytes.ReplaceAll(data, []byte(a.Namespace+" app"), []byte(a.Namespace+" apq")), 0o600))

	fresh := server(t, filepath.Join(t.TempDir(), "fresh"))
	out, _ := fresh.Run(t.Context(), "verify", backup, "--key-file", rootKey())
	if fleettest.Mentions(t, out.Stdout, a.Namespace+` apq" is unreadable`); out.Status != 1 {
		t.Errorf("verify exited with %d", out.Status)
	}
	fleettest.Mentions(t, fresh.Fails("restore", backup, "--key-file", rootKey()), "damaged, and was not restored")
}
