package readtest

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
)

const template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {count: '{{ .Values.count }}'}\n"

func (s *scope) helm(args ...string) string {
	s.Helper()
	path, err := testbed.Tool("helm")
	s.check(err)
	cmd := exec.CommandContext(s.Context(), path, append(args, "--kubeconfig", cluster.Kubeconfig, "-n", s.namespace)...)
	cmd.Env = append(testbed.Environ(), "HOME="+s.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("helm %s: %v\n%s", args, err, out)
	}
	return string(out)
}

// chart writes a chart with one template.
func (s *scope) chart(template string) string {
	dir := s.TempDir()
	s.check(os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	s.check(os.WriteFile(filepath.Join(dir, "templates", "web.yaml"), []byte(template), 0o600))
	s.check(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: sample, version: 1.0.0}"), 0o600))
	return dir
}

func (s *scope) release() *flotillav1.ReleaseRef {
	return &flotillav1.ReleaseRef{Namespace: s.namespace, Name: "web"}
}

func (s *scope) store() records.Store { return records.Store{Kube: s.kube} }

func (s *scope) infos() []*modulev1.HelmRecordInfo {
	s.Helper()
	inspection, err := s.module.Inspect(s.Context(), &modulev1.InspectRequest{Release: s.release()})
	s.check(err)
	return inspection.GetHelmRecords()
}

// command is what a server would send now to act on a revision, keeping all records.
func (s *scope) command(revision *flotillav1.Revision, content *flotillav1.RevisionContent) *modulev1.Command {
	s.Helper()
	files, err := helmrecord.PackChartFiles(content.GetChartFiles())
	s.check(err)
	body, err := helmrecord.PackBody(revision, content)
	s.check(err)
	helm := &modulev1.HelmRecords{Write: &modulev1.HelmRecord{
		Head: []*modulev1.Content{{Data: files}, {Data: body}}, Hooks: content.GetHooks(), Notes: content.GetNotes(),
	}}
	for _, info := range s.infos() {
		helm.ExpectNewest, helm.ExpectUid, helm.ExpectStatus = info.GetRevision(), info.GetUid(), info.GetStatus()
		helm.Keep = append(helm.Keep, info.GetRevision())
	}
	return &modulev1.Command{Id: rand.Text(), OperationId: rand.Text(), Release: s.release(), Revision: revision, Helm: helm}
}

// next is the command that makes a revision, with so many bytes of ballast.
func (s *scope) next(number int32, ballast int) *modulev1.Command {
	s.Helper()
	noise := make([]byte, ballast)
	_, _ = rand.Read(noise)
	cmd := s.command(&flotillav1.Revision{
		Release: s.release(), Number: number, Status: flotillav1.Status_STATUS_DEPLOYED, Description: "Done",
		FirstDeployed: timestamppb.New(time.Unix(1e9, 0)), LastDeployed: timestamppb.Now(), Labels: map[string]string{"team": "shop"},
	}, &flotillav1.RevisionContent{
		Manifest:      "---\n# Source: sample/templates/web.yaml\n" + strings.Replace(template, "{{ .Values.count }}", fmt.Sprint(number), 1),
		Values:        fmt.Appendf(nil, `{"count":%d}`, number),
		Notes:         "Enjoy",
		Hooks:         []*flotillav1.Hook{{Name: "check", Kind: "Pod", Path: "sample/templates/check.yaml", Manifest: pod("check", ""), Events: []string{"test"}}},
		ChartMetadata: []byte(`{"apiVersion":"v2","name":"sample","version":"0.9.0","appVersion":"7"}`),
		ChartFiles:    fmt.Appendf(nil, `{"files":[{"name":"ballast","data":%q}]}`, base64.StdEncoding.EncodeToString(noise)),
	})
	cmd.Revision.OperationId = cmd.GetOperationId()
	return cmd
}

// again is a command that acts on a recorded revision, as a test or an eject does.
func (s *scope) again(number int32) *modulev1.Command {
	s.Helper()
	return s.command(s.decode(number))
}

func (s *scope) decode(number int32) (*flotillav1.Revision, *flotillav1.RevisionContent) {
	s.Helper()
	stored, err := s.module.ReadHelmRecord(s.Context(), &modulev1.ReadHelmRecordRequest{Release: s.release(), Revision: number})
	s.check(err)
	revision, content, err := helmrecord.Decode(stored.GetData())
	s.check(err)
	revision.Labels = stored.GetLabels()
	return revision, content
}

// commit does so twice, as after a crash, and wants the same both times.
func (s *scope) commit(cmd *modulev1.Command, failure error, runs ...*flotillav1.HookRun) (done records.Committed) {
	s.Helper()
	for attempt := range 2 {
		s.check(s.store().Check(s.Context(), cmd))
		got, err := s.store().Commit(s.Context(), cmd, records.Outcome{Failure: failure, Wrote: true, HookRuns: runs})
		s.check(err)
		if attempt > 0 && fmt.Sprint(got) != fmt.Sprint(done) {
			s.Errorf("first %v, then %v", done, got)
		}
		done = got
	}
	return done
}

// wantRecords compares labels and data with a text like "1 superseded, 2 deployed".
func (s *scope) wantRecords(want string) {
	s.Helper()
	var got []string
	for _, info := range s.infos() {
		got = append(got, fmt.Sprint(info.GetRevision(), " ", info.GetStatus()))
		if revision, _ := s.decode(info.GetRevision()); helmrecord.StatusName(revision.GetStatus()) != info.GetStatus() {
			s.Errorf("the label says %s, and the data %v", info.GetStatus(), revision)
		}
	}
	if strings.Join(got, ", ") != want {
		s.Fatalf("the records are %q, want %q", got, want)
	}
}

// sameObject compares an answer of Lookup with Helm's, a list's metadata aside.
func (s *scope) sameObject(got []byte, helms string) bool {
	s.Helper()
	var ours, theirs map[string]any
	if len(got) > 0 {
		s.check(json.Unmarshal(got, &ours))
	}
	if _, list := ours["items"]; list {
		delete(ours, "metadata")
	}
	s.check(json.Unmarshal([]byte(helms), &theirs))
	return fmt.Sprint(ours) == fmt.Sprint(theirs)
}
