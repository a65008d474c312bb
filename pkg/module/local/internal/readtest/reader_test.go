package readtest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// disturb has a command write an object while a newer one, with fence 1.2, begins.
func (s *scope) disturb() (newer *journal.Claim) {
	s.Helper()
	claim := func(counter uint64) *journal.Claim {
		c, err := journal.Store{Kube: s.kube, Namespace: s.namespace}.Claim(s.Context(), &modulev1.Command{
			Id: fmt.Sprint(counter), Release: s.release(), Fence: &modulev1.Fence{Epoch: 1, Counter: counter}, Disturbances: counter - 1,
		}, nil)
		s.check(err)
		return c
	}
	stale := claim(1)
	s.check(stale.Write(s.Context(), &modulev1.Item{Ref: &flotillav1.ObjectRef{Kind: "ConfigMap", Name: "web"}}, func(context.Context) error {
		newer = claim(2)
		return nil
	}))
	s.check(stale.Close(s.Context()))
	return newer
}

func TestInspect(t *testing.T) {
	s := newScope(t)
	inspect := func(known string) *modulev1.Inspection {
		inspection, err := s.module.Inspect(s.Context(), &modulev1.InspectRequest{Release: s.release(), Capabilities: true, KnownCapabilities: known})
		s.check(err)
		return inspection
	}
	if got := inspect(""); len(got.GetCapabilities().GetKinds()) == 0 || got.GetFence() != nil || got.GetHelmRecords() != nil {
		t.Errorf("an unknown release: %v", got)
	}
	// Other tests add CRDs meanwhile.
	s.eventually("known capabilities are left out", func() bool {
		known := inspect("").GetCapabilities().GetDigest()
		got := inspect(known).GetCapabilities()
		return got.GetDigest() == known && got.GetKinds() == nil
	})
	newer := s.disturb()
	if got := inspect(""); got.GetFence().GetCounter() != 2 || got.GetDisturbances() != 1 || len(got.GetDisturbed().GetItems()) != 1 {
		t.Errorf("a disturbed release: %v, %v", got.GetFence(), got.GetDisturbed())
	}
	s.check(newer.Finish(s.Context(), &modulev1.Result{Wrote: true}, 7))
	if got := inspect("").GetRevision(); got != 7 {
		t.Errorf("the revision is %d", got)
	}

	if _, err := s.module.ReadHelmRecord(s.Context(), &modulev1.ReadHelmRecordRequest{Release: s.release(), Revision: 1}); !problem.Is(err, problem.NotFound) {
		t.Errorf("a missing record: %v", err)
	}
	for _, release := range []*flotillav1.ReleaseRef{{Name: "web"}, {Namespace: s.namespace, Name: "a,owner=b"}} {
		if _, err := s.module.Inspect(s.Context(), &modulev1.InspectRequest{Release: release}); !problem.Is(err, problem.Invalid) {
			t.Errorf("%v: %v", release, err)
		}
	}
}

func TestLookupIsHelms(t *testing.T) {
	s := newScope(t)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: b}}")
	requests := []*modulev1.LookupRequest{
		{ApiVersion: "v1", Kind: "Secret", Namespace: s.namespace, Name: "key"},
		{ApiVersion: "v1", Kind: "Secret", Namespace: s.namespace},
		{ApiVersion: "v1", Kind: "Secret", Namespace: s.namespace, Name: "absent"},
		{ApiVersion: "v1", Kind: "Secret", Name: "key"},
		{ApiVersion: "apps/v1", Kind: "Deployment", Namespace: "absent"},
		{ApiVersion: "v1", Kind: "Namespace", Namespace: "ignored", Name: s.namespace},
		{ApiVersion: "v1", Kind: "Unknown", Namespace: s.namespace, Name: "key"},
	}
	template := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"
	for _, r := range requests {
		// A list's metadata is its resourceVersion, which moves on.
		template += fmt.Sprintf(`{{ $o := lookup %q %q %q %q }}{{ if hasKey $o "items" }}{{ $o = omit $o "metadata" }}{{ end }}`,
			r.GetApiVersion(), r.GetKind(), r.GetNamespace(), r.GetName()) + "#= {{ toJson $o }}\n"
	}
	answers := strings.Split(s.helm("template", s.chart(template), "--dry-run=server"), "#= ")[1:]
	for i, r := range requests {
		result, err := s.module.Lookup(s.Context(), r)
		s.check(err)
		if !s.sameObject(result.GetJson(), answers[i]) {
			t.Errorf("%v: got %s, Helm has %s", r, result.GetJson(), answers[i])
		}
	}

	for want, r := range map[string]*modulev1.LookupRequest{
		"does not serve absent.test/v1": {ApiVersion: "absent.test/v1", Kind: "Thing"},
		"like v1 or apps/v1":            {ApiVersion: "a/b/c", Kind: "Secret"},
		"may not contain '/'":           {ApiVersion: "v1", Kind: "Pod", Namespace: s.namespace, Name: "web/log"},
	} {
		if _, err := s.module.Lookup(s.Context(), r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWatchMarks(t *testing.T) {
	s := newScope(t)
	s.commit(s.next(1, 0), nil)
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	sent := make(chan *modulev1.Marks, 100)
	done := background(func() error {
		return s.module.WatchMarks(ctx, &modulev1.MarksRequest{Namespace: s.namespace}, func(marks *modulev1.Marks) { sent <- marks })
	})
	want := func(want string) {
		t.Helper()
		var got string
		s.eventually("marks are sent", func() bool { return len(sent) > 0 })
		marks := <-sent
		for _, m := range marks.GetMarks() {
			got += fmt.Sprintf("complete=%t %s %d %s disturbed=%t", marks.GetComplete(), m.GetName(), m.GetNewest().GetRevision(), m.GetNewest().GetStatus(), m.GetDisturbed())
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	want("complete=true web 1 deployed disturbed=false")
	s.helm("upgrade", "web", s.chart(template))
	want("complete=false web 2 pending-upgrade disturbed=false")
	want("complete=false web 2 deployed disturbed=false")
	newer := s.disturb()
	want("complete=false web 2 deployed disturbed=true")
	s.check(newer.Finish(s.Context(), &modulev1.Result{}, 0))
	want("complete=false web 2 deployed disturbed=false")
	s.helm("uninstall", "web")
	want("complete=false web 2 uninstalling disturbed=false")
	want("complete=false web 0  disturbed=false")
	cancel()
	if err := <-done; !problem.Is(err, problem.Unavailable) {
		t.Errorf("it ended with %v", err)
	}
}
