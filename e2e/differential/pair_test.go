package differential_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// release is the name of every test's release.
const release = "trial"

// settling is how long controllers get to bring the two clusters to the same state.
const settling = 30 * time.Second

// pair is a namespace of the same name in both clusters.
type pair struct {
	t              *testing.T
	namespace      string
	helm, flotilla *side
	random         randomness
	// written has the objects that either tool has written, so that one which
	// only one of them makes is a difference.
	written map[testbed.Object]bool
}

func newPair(t *testing.T) *pair {
	t.Helper()
	scope := fleettest.NewScope(t, shared, shared.Clusters[0].Path)
	other := shared.Clusters[1]
	_, err := other.Client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scope.Namespace}}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	helm, err := other.Helm()
	fleettest.Check(t, err)

	p := &pair{t: t, namespace: scope.Namespace, written: map[testbed.Object]bool{}}
	p.helm = &side{Cluster: other.Cluster, tool: helm.With("-n", scope.Namespace), userAgent: "Helm/", random: &p.random}
	p.flotilla = &side{Cluster: scope.Cluster.Cluster, tool: scope.Flotilla.Program, userAgent: "flotilla/", random: &p.random}
	t.Cleanup(func() {
		// What a failed test leaves behind, such as a webhook, could fail the next.
		if t.Failed() {
			_ = p.onBoth(func(s *side) error {
				_, err := s.tool.Run(context.Background(), "uninstall", release, "--no-hooks")
				return err
			})
		}
	})
	return p
}

// ok runs a command that must succeed, with the same results.
func (p *pair) ok(args ...string) {
	p.t.Helper()
	p.run(outcome{}, args...)
}

// fails runs a command that must fail, with the same results.
func (p *pair) fails(args ...string) {
	p.t.Helper()
	p.run(outcome{helm: 1, flotilla: 1}, args...)
}

// outcome is what is expected of a command.
type outcome struct {
	// helm and flotilla are exit statuses.
	helm, flotilla int
	// differs has the starts of the names of facts. Each must differ, and no other.
	differs []string
}

func (p *pair) run(want outcome, args ...string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), 10*time.Minute)
	defer cancel()
	fleettest.Check(p.t, p.onBoth(func(s *side) error { return s.run(ctx, args) }))
	if p.helm.output.Status != want.helm || p.flotilla.output.Status != want.flotilla {
		p.t.Fatalf("%q: Helm exited with %d and Flotilla with %d, want %d and %d\nHelm:\n%s\nFlotilla:\n%s", args,
			p.helm.output.Status, p.flotilla.output.Status, want.helm, want.flotilla, p.helm.output.Stderr, p.flotilla.output.Stderr)
	}

	var surprises []string
	_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, settling, true, func(context.Context) (bool, error) {
		for _, s := range []*side{p.helm, p.flotilla} {
			fleettest.Check(p.t, s.readAudit(p.written))
		}
		fleettest.Check(p.t, p.onBoth(func(s *side) error { return s.readObjects(ctx, p.written) }))
		surprises = compare(p.helm.facts(), p.flotilla.facts(), want.differs)
		return len(surprises) == 0, nil
	})
	if len(surprises) > 0 {
		p.t.Fatalf("%q: %d differences\n%s", args, len(surprises), strings.Join(surprises[:min(len(surprises), 20)], "\n"))
	}
}

func (p *pair) onBoth(f func(*side) error) error {
	var group errgroup.Group
	for _, s := range []*side{p.helm, p.flotilla} {
		group.Go(func() error { return f(s) })
	}
	return group.Wait()
}

// want checks a fact of Flotilla's, where agreeing with Helm isn't all there is to show.
func (p *pair) want(name, value string) {
	p.t.Helper()
	if got := p.flotilla.facts().get(name); got != value {
		p.t.Errorf("%s is:\n%s\nwant:\n%s", name, got, value)
	}
}

// compare describes the differences that were not expected, and the expected
// ones that are missing.
func compare(helm, flotilla facts, expected []string) (surprises []string) {
	missing := slices.Clone(expected)
	for _, name := range helm.differences(flotilla) {
		covers := func(start string) bool { return strings.HasPrefix(name, start) }
		if missing = slices.DeleteFunc(missing, covers); !slices.ContainsFunc(expected, covers) && !alwaysDiffers(name, helm, flotilla) {
			h, f := firstDifference(helm.get(name), flotilla.get(name))
			surprises = append(surprises, fmt.Sprintf("%s\n      Helm: %.700s\n  Flotilla: %.700s", name, h, f))
		}
	}
	for _, start := range missing {
		surprises = append(surprises, start+" was expected to differ")
	}
	return surprises
}

// firstDifference drops the lines that two texts start with, but for the last.
func firstDifference(a, b string) (string, string) {
	as, bs := strings.Split(a, "\n"), strings.Split(b, "\n")
	for len(as) > 1 && len(bs) > 1 && as[0] == bs[0] && as[1] == bs[1] {
		as, bs = as[1:], bs[1:]
	}
	return strings.Join(as, " ¶ "), strings.Join(bs, " ¶ ")
}
