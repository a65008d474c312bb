package confine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Gate checks what one piece of work on one release touches, and keeps note of
// it, for deciding later who may see the outcome. It is safe for concurrent use.
type Gate struct {
	mandate *storev1.Mandate
	release *flotillav1.ReleaseRef

	mu      sync.Mutex
	touched map[string]bool
	refusal error
}

// NewGate returns the gate for work under a mandate.
func NewGate(mandate *storev1.Mandate, release *flotillav1.ReleaseRef) *Gate {
	return &Gate{mandate: mandate, release: release, touched: map[string]bool{}}
}

// Mandate returns the mandate that the gate enforces.
func (g *Gate) Mandate() *storev1.Mandate { return g.mandate }

// Pass notes the namespaces, or refuses the work if the mandate lacks one. The
// format words why they are needed.
func (g *Gate) Pass(namespaces []string, format string, args ...any) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, namespace := range namespaces {
		if !Allows(g.mandate, namespace) {
			refusal := problem.New(problem.PermissionDenied, "permission denied: in cluster %s, %s may deploy only to namespace %s, and %s",
				g.release.GetCluster(), cmp.Or(g.mandate.GetUser(), Founder), strings.Join(g.mandate.GetNamespaces(), ", "), fmt.Sprintf(format, args...))
			g.refusal = cmp.Or(g.refusal, refusal)
			return refusal
		}
		g.touched[namespace] = true
	}
	return nil
}

// PassRevision is Pass for work that shows, copies or acts on a stored revision.
func (g *Gate) PassRevision(revision *storev1.Revision) error {
	return g.Pass(Reach(revision), "revision %d of %q has objects or data from elsewhere: ask a deployer of the whole cluster",
		revision.GetSummary().GetNumber(), g.release.GetName())
}

// Note is PassRevision for the server's own work, whose outcome no user is sent.
// It refuses nothing: a revision by Helm may reach further than its author.
func (g *Gate) Note(revision *storev1.Revision) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, namespace := range Reach(revision) {
		g.touched[namespace] = true
	}
}

// Touched returns the namespaces that have passed, besides the release's.
func (g *Gate) Touched() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Beyond(g.release, slices.Collect(maps.Keys(g.touched)))
}

// Refusal returns the first refusal, if there has been one.
func (g *Gate) Refusal() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusal
}
