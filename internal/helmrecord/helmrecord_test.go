package helmrecord_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// helm3 has the shape that Helm 3 writes: absent times are "", and there is no
// apply method. The Helm binary itself is in the tests of the executor.
const helm3 = `{"name":"web","namespace":"shop","version":2,"unheard_of":[1],
"info":{"first_deployed":"2025-01-02T03:04:05.5+01:00","last_deployed":"2025-01-03T03:04:05.123456789+01:00","deleted":"",
  "description":"Upgrade complete","status":"deployed","notes":"hello"},
"chart":{"metadata":{"name":"web","version":"1.2.3","appVersion":"4"},"lock":null,"templates":[],"values":{"n":1},"schema":null,"files":null},
"config":{"big":12345678901234567890},"manifest":"kind: A",
"hooks":[{"name":"check","kind":"Pod","events":["test"],"last_run":{"started_at":"","completed_at":"","phase":""}}]}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// encode and plain use the standard library's gzip, as Helm does.
func encode(text string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

func plain(t *testing.T, data []byte) (record map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(must(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))))
	decoder.UseNumber()
	if err := decoder.Decode(&record); err != nil {
		t.Fatal(err)
	}
	return record
}

func write(revision *flotillav1.Revision, content *flotillav1.RevisionContent) []byte {
	return must(helmrecord.Finish(&modulev1.HelmRecord{
		Head:  []*modulev1.Content{{Data: must(helmrecord.PackChartFiles(content.GetChartFiles()))}, {Data: must(helmrecord.PackBody(revision, content))}},
		Hooks: content.GetHooks(), Notes: content.GetNotes(),
	}, revision))
}

func TestDecodeThenWrite(t *testing.T) {
	revision, content, err := helmrecord.Decode(encode(helm3))
	if err != nil {
		t.Fatal(err)
	}
	if revision.GetNumber() != 2 || revision.GetStatus() != flotillav1.Status_STATUS_DEPLOYED || revision.GetDeleted() != nil ||
		revision.GetChart().GetAppVersion() != "4" || len(revision.GetHookRuns()) != 0 || revision.GetLastDeployed().GetNanos() != 123456789 {
		t.Errorf("revision: %v", revision)
	}
	if string(content.GetValues()) != `{"big":12345678901234567890}` || content.GetNotes() != "hello" || content.GetHooks()[0].GetName() != "check" {
		t.Errorf("content: %v", content)
	}
	data := write(revision, content)
	if got := plain(t, data)["apply_method"]; got != "ssa" {
		t.Errorf("apply_method is %v", got)
	}
	again, contentAgain, err := helmrecord.Decode(data)
	if err != nil || !proto.Equal(again, revision) || !proto.Equal(contentAgain, content) {
		t.Errorf("read back %v\n%v\n%v", err, again, contentAgain)
	}
}

func TestChartFiles(t *testing.T) {
	for files, want := range map[string]string{"": "{}", "{}": "{}", `{"files":[{"name":"a"}]}`: `{"files":[{"name":"a"}]}`} {
		if got := must(helmrecord.UnpackChartFiles(must(helmrecord.PackChartFiles([]byte(files))))); string(got) != want {
			t.Errorf("%q came back as %q", files, got)
		}
		if record := plain(t, write(&flotillav1.Revision{Number: 1}, &flotillav1.RevisionContent{ChartFiles: []byte(files)})); record["chart"] == nil {
			t.Errorf("with %q the record is %v", files, record)
		}
	}
}

func TestAmendingKeepsTheRest(t *testing.T) {
	revision, content, _ := helmrecord.Decode(encode(helm3))
	for writer, data := range map[string][]byte{"Helm": encode(helm3), "Flotilla": write(revision, content)} {
		t.Run(writer, func(t *testing.T) {
			run := &flotillav1.HookRun{Name: "check", Kind: "Pod", Event: "test", Phase: flotillav1.HookPhase_HOOK_PHASE_FAILED, Started: timestamppb.New(time.Unix(9, 0))}
			amended := must(helmrecord.SetHookRuns(must(helmrecord.Restatus(data, flotillav1.Status_STATUS_SUPERSEDED)), []*flotillav1.HookRun{run, {Index: 7}}))
			want := proto.CloneOf(revision)
			want.Status, want.HookRuns = flotillav1.Status_STATUS_SUPERSEDED, []*flotillav1.HookRun{run}
			if got, gotContent, err := helmrecord.Decode(amended); err != nil || !proto.Equal(got, want) || !proto.Equal(gotContent, content) {
				t.Errorf("got %v, %v", got, err)
			}

			want.Status, want.Description, want.Deleted = flotillav1.Status_STATUS_UNINSTALLED, "gone", timestamppb.New(time.Unix(10, 0))
			amended, same, err := helmrecord.Restate(amended, want)
			if got, _, _ := helmrecord.Decode(amended); err != nil || !same || !proto.Equal(got, want) {
				t.Errorf("restated as %v, %t, %v", got, same, err)
			}
			before, after := plain(t, data), plain(t, amended)
			for _, key := range []string{"unheard_of", "apply_method", "config", "chart"} {
				if !reflect.DeepEqual(before[key], after[key]) {
					t.Errorf("%s changed from %v to %v", key, before[key], after[key])
				}
			}
			want.LastDeployed = timestamppb.Now()
			if _, same, _ := helmrecord.Restate(amended, want); same {
				t.Error("another revision was taken for the same")
			}
		})
	}
}

func TestDamagedRecordsAreNotQuoted(t *testing.T) {
	whole := encode(helm3)
	for _, data := range [][]byte{nil, []byte("hunter2!"), whole[:len(whole)/8*4], encode(`{"version":"hunter2"}`), encode("null"), encode("{}")} {
		if _, _, err := helmrecord.Decode(data); !problem.Is(err, problem.Invalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", data, err)
		}
	}
}

func TestFailedUsesHelmsWords(t *testing.T) {
	first, later := timestamppb.New(time.Unix(1, 0)), timestamppb.New(time.Unix(2, 0))
	for want, revision := range map[string]*flotillav1.Revision{
		`Release "web" failed: timed out`:  {LastDeployed: first},
		`Upgrade "web" failed: timed out`:  {LastDeployed: later},
		`Rollback "web" failed: timed out`: {LastDeployed: later, RollbackRevision: 1},
	} {
		revision.Release, revision.FirstDeployed = &flotillav1.ReleaseRef{Name: "web"}, first
		if got := helmrecord.Failed(revision, "timed out:\n  a log line"); got.GetDescription() != want || got.GetStatus() != flotillav1.Status_STATUS_FAILED {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

// FuzzDecode checks that whatever is decoded can be amended and decoded again.
func FuzzDecode(f *testing.F) {
	f.Add(helm3)
	f.Add(`{"chart":{"metadata":{}},"info":null,"hooks":[null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _, _ = helmrecord.Decode([]byte(text))
		_, _ = helmrecord.Restatus(base64.StdEncoding.AppendEncode(nil, []byte(text)), flotillav1.Status_STATUS_FAILED)
		if _, _, err := helmrecord.Decode(encode(text)); err != nil {
			return
		}
		amended, err := helmrecord.Restatus(encode(text), flotillav1.Status_STATUS_SUPERSEDED)
		if err != nil {
			return
		}
		if revision, _, err := helmrecord.Decode(amended); err != nil || revision.GetStatus() != flotillav1.Status_STATUS_SUPERSEDED {
			t.Errorf("amended, it reads as %v, %v", revision, err)
		}
	})
}
