package release_test

import (
	"slices"
	"strings"
	"testing"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func newLedger(t *testing.T) *release.Ledger {
	t.Helper()
	s, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return release.NewLedger(s)
}

func put(t *testing.T, l *release.Ledger, key string, change func(*storev1.Release)) {
	t.Helper()
	parts := strings.Fields(key)
	ref := &flotillav1.ReleaseRef{Cluster: parts[0], Namespace: parts[1], Name: parts[2]}
	if _, err := l.Update(t.Context(), ref, func(r *storev1.Release) error { change(r); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestList(t *testing.T) {
	l := newLedger(t)
	for key, statuses := range map[string]string{"a ns web": "deployed", "a ns db": "deployed failed", "a-2 ns web": "deployed", "a other web": "deployed", "a ns gone": ""} {
		put(t, l, key, func(r *storev1.Release) {
			r.History = history(statuses)
			for _, revision := range r.GetHistory().GetRevisions() {
				revision.Summary.Release, revision.Summary.Labels = r.GetRef(), map[string]string{"in": r.GetRef().GetNamespace()}
			}
		})
	}
	for _, c := range []struct {
		req  *flotillav1.ListReleasesRequest
		want []string
	}{
		{&flotillav1.ListReleasesRequest{PageSize: 1}, []string{"a ns db", "a ns web", "a other web", "a-2 ns web"}},
		{&flotillav1.ListReleasesRequest{Cluster: "a", Namespace: "ns"}, []string{"a ns db", "a ns web"}},
		{&flotillav1.ListReleasesRequest{Statuses: []flotillav1.Status{release.Failed}}, []string{"a ns db"}},
		{&flotillav1.ListReleasesRequest{Filter: "^w", Selector: "in=ns,status=deployed"}, []string{"a ns web", "a-2 ns web"}},
	} {
		var got []string
		for more := true; more; {
			page, err := l.List(t.Context(), c.req, everything)
			if err != nil {
				t.Fatal(err)
			}
			for _, revision := range page.GetReleases() {
				got = append(got, release.Key(revision.GetRelease()))
			}
			c.req.PageToken, more = page.GetNextPageToken(), page.GetNextPageToken() != ""
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v: got %q, want %q", c.req, got, c.want)
		}
	}
	for _, bad := range []*flotillav1.ListReleasesRequest{{Filter: "("}, {Selector: "a b"}, {PageToken: "?"}} {
		if _, err := l.List(t.Context(), bad, everything); !problem.Is(err, problem.Invalid) {
			t.Errorf("%v: got %v, want a refusal", bad, err)
		}
	}
}

func TestCollectKeepsAllThatARecordNames(t *testing.T) {
	l := newLedger(t)
	var digests []string
	blob := func() string {
		digest, err := l.Blobs().Put(t.Context(), []byte{byte(len(digests))})
		if err != nil {
			t.Fatal(err)
		}
		digests = append(digests, digest)
		return digest
	}
	unused := blob()
	h := &storev1.History{Inventory: blob(), Revisions: []*storev1.Revision{{Content: blob(), ChartFiles: blob()}}}
	work := &storev1.Work{Change: blob(), Uploads: []string{blob()}, Prepared: &storev1.Prepared{Command: blob(), PreviousInventory: blob()}}
	put(t, l, "a ns web", func(r *storev1.Release) { r.History, r.Queue = h, []*storev1.Work{work} })
	put(t, l, "a ns misspelt", func(*storev1.Release) {})

	if _, err := l.Collect(t.Context(), 0); err != nil {
		t.Fatal(err)
	}
	for i, digest := range digests {
		if _, err := l.Read(t.Context(), digest); problem.Is(err, problem.ContentMissing) != (digest == unused) {
			t.Errorf("blob %d: %v", i, err)
		}
	}
	if entry, err := l.Get(t.Context(), &flotillav1.ReleaseRef{Cluster: "a", Namespace: "ns", Name: "misspelt"}); err != nil || entry.Version != "" {
		t.Errorf("the record of a name that was never used is still there: %v", err)
	}
}

func everything(*flotillav1.ReleaseRef) bool { return true }
