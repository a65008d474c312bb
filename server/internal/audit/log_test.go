package audit

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func open(t testing.TB, config store.Config) *store.Store {
	s, err := store.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func start(t testing.TB, s *store.Store, retention time.Duration) *Log {
	l := Start(s, retention, hclog.NewNullLogger())
	t.Cleanup(func() { l.Stop(context.Background()) })
	return l
}

func all(t *testing.T, l *Log, req *flotillav1.ListAuditEntriesRequest) (entries []*flotillav1.AuditEntry) {
	for {
		page, err := l.List(t.Context(), req, func(entry *flotillav1.AuditEntry) bool { return entry.GetAction() != "hidden" })
		if err != nil {
			t.Fatal(err)
		}
		if entries, req.PageToken = append(entries, page.GetEntries()...), page.GetNextPageToken(); req.GetPageToken() == "" {
			return entries
		}
	}
}

func TestFiltersPagesAndRetention(t *testing.T) {
	s := open(t, store.Config{Driver: store.Memory})
	synctest.Test(t, func(t *testing.T) {
		replicas, began := []*Log{start(t, s, 24*time.Hour), start(t, s, 24*time.Hour)}, time.Now()
		at := func(age time.Duration) *timestamppb.Timestamp { return timestamppb.New(began.Add(age)) }
		for i := range 6 {
			for _, action := range []string{fmt.Sprint(i), "hidden"} {
				replicas[i%2].Mention(t.Context(), &flotillav1.AuditEntry{Action: action, User: fmt.Sprint("u", i%2), Cluster: []string{"a", "b", "not\x00a name"}[i%3]})
			}
			time.Sleep(time.Hour)
		}
		want := func(want string, req *flotillav1.ListAuditEntriesRequest) {
			got := ""
			for _, entry := range all(t, replicas[0], req) {
				got += entry.GetAction()
			}
			if got != want {
				t.Errorf("%v: got %s, want %s", req, got, want)
			}
		}
		want("543210", &flotillav1.ListAuditEntriesRequest{PageSize: 2})
		want("321", &flotillav1.ListAuditEntriesRequest{Since: at(time.Hour), Until: at(3 * time.Hour), PageSize: 1})
		want("531", &flotillav1.ListAuditEntriesRequest{User: "u1", Until: timestamppb.New(began.AddDate(900, 0, 0))})
		want("4310", &flotillav1.ListAuditEntriesRequest{Clusters: []string{"a", "b"}})
		want("52", &flotillav1.ListAuditEntriesRequest{Clusters: []string{"not\x00a name"}})
		time.Sleep(21*time.Hour + time.Minute)
		want("54", &flotillav1.ListAuditEntriesRequest{})
	})
}

func TestAFloodOfRefusalsIsCounted(t *testing.T) {
	l := start(t, open(t, store.Config{Driver: store.Memory}), 0)
	const callers, calls = 8, 1000
	var flood sync.WaitGroup
	for range callers {
		flood.Go(func() {
			for i := range calls {
				l.Agent(t.Context(), "enrol", fmt.Sprint(i, strings.Repeat("é", 1000)), problem.New(problem.Unauthenticated, "no"))
			}
		})
	}
	flood.Wait()
	l.Count(t.Context(), Conclude(&flotillav1.AuditEntry{User: "ada", Action: "own"}, problem.New(problem.PermissionDenied, "no")))

	entries, total := all(t, l, &flotillav1.ListAuditEntriesRequest{}), int64(0)
	for _, entry := range entries {
		if total += entry.GetCount(); proto.Size(entry) > 2*longestName {
			t.Fatalf("an entry has %d bytes", proto.Size(entry))
		}
	}
	if len(entries) != strangersEntries+2 || total != callers*calls+1 || entries[0].GetAction() != "own" {
		t.Errorf("%d entries count %d refusals, and the newest is %v", len(entries), total, entries[0])
	}
}

func TestRefusalsOutlastAnOutageOfTheStore(t *testing.T) {
	away := open(t, store.Config{Driver: store.SQLite, DataDir: t.TempDir()})
	away.Close()
	l := start(t, open(t, store.Config{Driver: store.Memory}), 0)
	// Stopped, it flushes only when it is told to.
	l.Stop(t.Context())
	working, failing := l.entries, store.NewTable[*flotillav1.AuditEntry](away, "audit", nil)
	refuse := func(cluster string) {
		l.Agent(t.Context(), "enrol", cluster, problem.New(problem.Unauthenticated, "no"))
	}

	refuse("before")
	l.entries = failing
	for _, cluster := range []string{"before", "once", "twice", "twice"} {
		refuse(cluster)
	}
	l.flush(t.Context())
	l.entries = working
	refuse("twice")

	counts := map[string]int64{}
	for _, entry := range all(t, l, &flotillav1.ListAuditEntriesRequest{}) {
		counts[entry.GetCluster()] += entry.GetCount()
	}
	if want := map[string]int64{"before": 2, "once": 1, "twice": 3}; !maps.Equal(counts, want) {
		t.Errorf("the counts are %v, want %v", counts, want)
	}
}

func TestAnOperationIsRecordedOnceWithoutItsMessage(t *testing.T) {
	l := start(t, open(t, store.Config{Driver: store.Memory}), 0)
	operation := &flotillav1.Operation{Id: "op-1", Finished: timestamppb.Now(), Problem: &flotillav1.Problem{Reason: problem.Rejected, Message: "password"}}
	for range 2 {
		if err := l.Operation(t.Context(), operation); err != nil {
			t.Fatal(err)
		}
	}
	if entries := all(t, l, &flotillav1.ListAuditEntriesRequest{}); len(entries) != 1 || !proto.Equal(entries[0].GetProblem(), &flotillav1.Problem{Reason: problem.Rejected}) {
		t.Errorf("got %v", entries)
	}
}

// BenchmarkRollout is what the log adds to a rollout of 1,000 operations, ten at a time.
func BenchmarkRollout(b *testing.B) {
	l := start(b, open(b, store.Config{Driver: store.SQLite, DataDir: b.TempDir()}), 0)
	for b.Loop() {
		var runners sync.WaitGroup
		for runner := range 10 {
			runners.Go(func() {
				for i := range 100 {
					if err := l.Operation(b.Context(), &flotillav1.Operation{Id: fmt.Sprint(runner, "-", i), Finished: timestamppb.Now()}); err != nil {
						b.Error(err)
					}
				}
			})
		}
		runners.Wait()
	}
}
