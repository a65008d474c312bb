package differential_test

import (
	"strings"
	"testing"
)

const hooks = "testdata/hooks"

func lines(all ...string) string { return strings.Join(all, "\n") }

// Both tools could agree, or the audit log show nothing, and the order be wrong.
func TestOrderOfHooks(t *testing.T) {
	p := newPair(t)
	p.ok("install", release, hooks)
	p.want("order", lines(
		"create ServiceAccount/z-light", "create ConfigMap/by-name", "create Secret/twin", "create ConfigMap/twin",
		"create Job/migrate", "create ConfigMap/a-heavy",
		"delete Job/migrate", "delete Secret/twin", "delete ConfigMap/by-name",
		releaseObjects, "create Pod/announce"))

	p.ok("test", release, "--filter", "name=test-front")
	p.want("order", lines("create Pod/test-front", "delete Pod/test-front"))
	p.ok("test", release, "--filter", "!name=test-front")
	p.want("order", lines("create ConfigMap/test-data", "create Pod/test-back"))
}

func TestNoHooks(t *testing.T) {
	p := newPair(t)
	p.ok("install", release, hooks, "--no-hooks")
	p.want("order", releaseObjects)
	p.ok("upgrade", release, hooks, "--no-hooks")
	p.ok("rollback", release, "--no-hooks")
	p.ok("uninstall", release, "--no-hooks")
	p.want("order", releaseObjects)
}

func TestFailingHooks(t *testing.T) {
	p := newPair(t)
	p.fails("install", release, hooks, "--set", "failing=migrate")
	p.want("live ConfigMap/settings .data.revision", absent)

	p.ok("upgrade", release, hooks, "--install", "--set", "failing=test-back")
	p.fails("test", release)

	p.fails("upgrade", release, hooks, "--set", "failing=announce")
	p.want("history[2].status", "failed")
	p.fails("upgrade", release, hooks, "--set", "failing=migrate", "--rollback-on-failure")
	p.want("live ConfigMap/settings .data.revision", "2")
}
