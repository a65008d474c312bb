package chaos

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/flotilla-sh/flotilla/e2e/chaos/internal/proxy"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// verb is a stage in a release's life, which repeats in this order.
type verb int

const (
	install verb = iota
	upgrade
	test
	rollback
	uninstall
	verbCount
)

func (v verb) String() string {
	return [...]string{"install", "upgrade", "test", "rollback", "uninstall"}[v]
}

const preHook, postHook, testHook = "pre-hook", "post-hook", "test-hook"

// hooks returns the hooks that a verb runs, in order.
func (v verb) hooks() []string {
	if v == test {
		return []string{testHook}
	}
	return []string{preHook, postHook}
}

//go:embed templates
var templates embed.FS

// release is a release as its user sees it, and what must be true of it.
type release struct {
	ref     *flotillav1.ReleaseRef
	dir     string
	gateway *proxy.Gateway
	cli     fleet.Program

	next     verb
	commands int
	// revisions holds the stamp of each revision, oldest first.
	revisions []string
	// hookRuns counts the runs that were asked for, by hook.
	hookRuns map[string]int
	// operations holds the IDs of those that are accounted for.
	operations map[string]bool
}

// command returns the next verb's command line, with a stamp that is new.
func (r *release) command() (*command, error) {
	r.commands++
	c := &command{cli: r.cli, stamp: fmt.Sprint("0.0.", r.commands)}
	c.args = []string{r.next.String(), r.ref.GetName(), "--idempotency-key", c.stamp}
	if r.next != install && r.next != upgrade {
		return c, nil
	}
	chart := filepath.Join(r.dir, c.stamp)
	c.args = append(c.args, chart)
	// The name makes the upload new to a server that all five releases use.
	metadata := fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", r.ref.GetNamespace(), c.stamp)
	return c, errors.Join(os.CopyFS(chart, templates), os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte(metadata), 0o600))
}

// expect notes that the next verb was acknowledged, once for each stamp.
func (r *release) expect(stamps []string) {
	switch r.next {
	case install, upgrade:
		r.revisions = append(r.revisions, stamps...)
	case rollback:
		r.revisions = append(r.revisions, r.revisions[len(r.revisions)-2])
	case uninstall:
		r.revisions = nil
	}
	for _, hook := range r.next.hooks() {
		r.hookRuns[hook] += len(stamps)
	}
	r.next = (r.next + 1) % verbCount
}
