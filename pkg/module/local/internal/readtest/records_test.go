package readtest

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

var errBroke = errors.New("it broke")

func TestHelmWorksOnOurRecords(t *testing.T) {
	s := newScope(t)
	s.commit(s.next(1, 0), nil)
	second := s.next(2, 0)
	done := s.commit(second, nil)
	if info := s.infos()[1]; info.GetUid() != done.UID || info.GetOperationId() != second.GetOperationId() {
		t.Errorf("committed %v, and found %v", done, info)
	}
	s.mentions(s.helm("list", "-l", "team=shop", "-o", "json"), `"revision":"2"`, `"status":"deployed"`, `"chart":"sample-0.9.0"`, `"app_version":"7"`)
	s.mentions(s.helm("history", "web"), "superseded", "deployed", "Done")
	s.mentions(s.helm("get", "all", "web"), "count: 2", "data: {count: '2'}", "Enjoy", "sample/templates/check.yaml")

	s.helm("upgrade", "web", s.chart(template), "--reuse-values")
	s.helm("rollback", "web", "1")
	s.wantRecords("1 superseded, 2 superseded, 3 superseded, 4 deployed")
	for _, info := range s.infos() {
		if ours := info.GetOperationId() != ""; ours != (info.GetRevision() == 1) {
			t.Errorf("Helm wrote or rewrote all but the first, yet: %v", info)
		}
	}
	if revision, content := s.decode(3); revision.GetChart().GetVersion() != "1.0.0" || !strings.Contains(content.GetManifest(), "'2'") ||
		!maps.Equal(revision.GetLabels(), map[string]string{"team": "shop"}) {
		t.Errorf("Helm's upgrade reads as %v, %v", revision, content)
	}
	if revision, content := s.decode(4); revision.GetRollbackRevision() != 1 || string(content.GetValues()) != `{"count":1}` {
		t.Errorf("Helm's rollback reads as %v, %v", revision, content)
	}

	s.commit(s.next(5, 0), nil)
	s.helm("rollback", "web", "4")
	s.wantRecords("1 superseded, 2 superseded, 3 superseded, 4 superseded, 5 superseded, 6 deployed")
}

func TestOutcomes(t *testing.T) {
	s := newScope(t)
	s.commit(s.next(1, 0), nil)
	_, err := s.store().Commit(s.Context(), s.next(2, 0), records.Outcome{Failure: errBroke})
	s.check(err)
	s.wantRecords("1 deployed")

	s.commit(s.next(2, 0), errBroke)
	s.wantRecords("1 deployed, 2 failed")
	// A test or an eject of the failed revision, and a test that fails.
	s.commit(s.again(2), nil)
	s.commit(s.again(1), errBroke, &flotillav1.HookRun{Phase: flotillav1.HookPhase_HOOK_PHASE_FAILED})
	s.wantRecords("1 deployed, 2 failed")
	first, _ := s.decode(1)
	second, _ := s.decode(2)
	if len(first.GetHookRuns()) != 1 || first.GetDescription() != "Done" || second.GetDescription() != `Upgrade "web" failed: it broke` {
		t.Errorf("got %v and %v", first, second)
	}

	// Helm too leaves nothing deployed when it keeps the history.
	uninstall := s.again(2)
	uninstall.Revision.Status, uninstall.Revision.Deleted = flotillav1.Status_STATUS_UNINSTALLED, timestamppb.Now()
	s.commit(uninstall, errBroke)
	s.wantRecords("1 deployed, 2 failed")
	s.commit(uninstall, nil)
	s.wantRecords("1 superseded, 2 uninstalled")

	trim := s.next(3, 0)
	trim.Helm.Keep = nil
	s.commit(trim, nil)
	s.wantRecords("3 deployed")

	purge := s.again(3)
	purge.Helm.Write, purge.Helm.Keep = nil, nil
	s.commit(purge, errBroke)
	s.wantRecords("3 deployed")
	if done := s.commit(purge, nil); !done.AllRemoved {
		t.Errorf("got %v", done)
	}
	s.wantRecords("")

	test := s.next(3, 0)
	test.OperationId = "a later one"
	s.commit(test, errBroke)
	s.wantRecords("")
}

func TestHelmsRecordKeepsItsApplyMethod(t *testing.T) {
	s := newScope(t)
	s.helm("install", "web", s.chart(template), "--server-side=false")
	s.commit(s.again(1), nil)
	s.mentions(s.helm("get", "metadata", "web", "-o", "json"), `"applyMethod":"csa"`)
}

func TestOvertaken(t *testing.T) {
	for name, meanwhile := range map[string]func(*scope){
		"new revision 2": func(s *scope) { s.helm("upgrade", "web", s.chart(template)) },
		"was removed":    func(s *scope) { s.helm("uninstall", "web") },
		"uninstalled;":   func(s *scope) { s.helm("uninstall", "web", "--keep-history") },
		"installed again": func(s *scope) {
			s.helm("uninstall", "web")
			s.helm("install", "web", s.chart(template))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScope(t)
			s.commit(s.next(1, 0), nil)
			cmd := s.next(2, 0)
			meanwhile(s)
			requests := s.audit()
			_, err := s.store().Commit(s.Context(), cmd, records.Outcome{Wrote: true})
			for _, err := range []error{err, s.store().Check(s.Context(), cmd)} {
				if !errors.Is(err, records.ErrOvertaken) || !problem.Is(err, problem.Conflict) || !strings.Contains(err.Error(), name) {
					t.Errorf("got %v", err)
				}
			}
			if got := requests(); !maps.Equal(got, map[string]int{"list": 2}) {
				t.Errorf("requests: %v", got)
			}
		})
	}
}

func TestOneOfTwoRivalsTakesTheNumber(t *testing.T) {
	s := newScope(t)
	var results []<-chan error
	for _, cmd := range []*modulev1.Command{s.next(1, 0), s.next(1, 0)} {
		results = append(results, background(func() error {
			_, err := s.store().Commit(s.Context(), cmd, records.Outcome{Wrote: true})
			return err
		}))
	}
	if a, b := <-results[0], <-results[1]; (a == nil) == (b == nil) || !errors.Is(errors.Join(a, b), records.ErrOvertaken) {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestTooLarge(t *testing.T) {
	s := newScope(t)
	s.commit(s.next(1, 700<<10), nil)
	cmd := s.next(2, 800<<10)
	cmd.Helm.Required = true
	_, err := s.store().Commit(s.Context(), cmd, records.Outcome{Wrote: true})
	if checked := s.store().Check(s.Context(), cmd); !problem.Is(err, problem.Limit) || !problem.Is(checked, problem.Limit) {
		t.Errorf("required: %v, %v", checked, err)
	}
	s.wantRecords("1 deployed")

	cmd.Helm.Required = false
	done := s.commit(cmd, nil)
	if !done.AllRemoved || done.UID != "" {
		t.Errorf("got %v", done)
	}
	s.mentions(strings.Join(done.Warnings, ""), "too large", "1 MiB")
	s.wantRecords("")
}

func TestUninstallThatDeletedTheNamespace(t *testing.T) {
	s := newScope(t)
	s.commit(s.next(1, 0), nil)
	cmd := s.again(1)
	cmd.Revision.Status = flotillav1.Status_STATUS_UNINSTALLED
	s.check(s.kube.Namespaces().Delete(s.Context(), s.namespace, metav1.DeleteOptions{}))
	s.check(s.kube.Secrets(s.namespace).DeleteCollection(s.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.eventually("the namespace refuses the record", func() bool {
		done, err := s.store().Commit(s.Context(), cmd, records.Outcome{Wrote: true})
		s.check(err)
		return done.AllRemoved && strings.Contains(done.Warnings[0], "being deleted")
	})
}

func TestUpgradeTakesFewRequests(t *testing.T) {
	s := newScope(t)
	for number := range int32(4) {
		s.commit(s.next(number+1, 0), nil)
	}
	s.create(`{apiVersion: v1, kind: Secret, metadata: {name: backup, labels: {owner: helm, name: web, version: "9"}}}`)
	cmd := s.next(5, 0)
	cmd.Helm.Keep = []int32{2, 3, 4}
	requests := s.audit()
	_, err := s.store().Commit(s.Context(), cmd, records.Outcome{Wrote: true})
	s.check(err)
	if got := requests(); !maps.Equal(got, map[string]int{"list": 1, "create": 1, "get": 1, "update": 1, "delete": 1}) {
		t.Errorf("requests: %v", got)
	}
	s.wantRecords("2 superseded, 3 superseded, 4 superseded, 5 deployed")
}
