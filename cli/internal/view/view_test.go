package view

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// hostile sets the title, clears the screen, overwrites a line, and reverses text.
const hostile = "a\x1b]0;title\x07\x1b[2J\r\u009b2J\u202eb"

// filled returns a message with hostile text in every string, at any depth.
func filled[M proto.Message](message M) M {
	fill(message.ProtoReflect())
	return message
}

func fill(m protoreflect.Message) {
	text := protoreflect.ValueOfString(hostile)
	for i := range m.Descriptor().Fields().Len() {
		switch field := m.Descriptor().Fields().Get(i); {
		case field.IsMap():
			m.Mutable(field).Map().Set(text.MapKey(), text)
		case field.IsList() && field.Message() != nil:
			fill(m.Mutable(field).List().AppendMutable().Message())
		case field.IsList():
			m.Mutable(field).List().Append(text)
		case field.Message() != nil:
			fill(m.Mutable(field).Message())
		case field.Kind() == protoreflect.StringKind:
			m.Set(field, text)
		case field.Kind() == protoreflect.EnumKind:
			m.Set(field, protoreflect.ValueOfEnum(2))
		}
	}
}

func TestNoOutputSteersATerminal(t *testing.T) {
	stored, operation := filled(&flotillav1.GetReleaseContentResponse{}), filled(&flotillav1.Operation{})
	revisions, cluster := []*flotillav1.Revision{stored.Revision}, filled(&flotillav1.Cluster{})
	stored.Content.Values, _ = json.Marshal(map[string]string{hostile: hostile})
	for name, show := range map[string]func(*Printer) error{
		"revision": func(p *Printer) error {
			return p.Revision(stored.Revision, stored.Content, Sections{Chart: true, Values: true, Manifest: true})
		},
		"status": func(p *Printer) error {
			return p.Status(filled(&flotillav1.GetReleaseStatusResponse{}), stored.Content)
		},
		"manifest":   func(p *Printer) error { return p.Manifest(stored) },
		"hooks":      func(p *Printer) error { return p.Hooks(stored) },
		"notes":      func(p *Printer) error { return p.Notes(stored) },
		"values":     func(p *Printer) error { return p.Values(stored, true) },
		"metadata":   func(p *Printer) error { return p.Metadata(stored) },
		"formatted":  func(p *Printer) error { return p.Formatted(stored, "{{.Release.Info.Notes}}") },
		"list":       func(p *Printer) error { return p.Releases(revisions, ListOptions{}) },
		"history":    func(p *Printer) error { return p.History(revisions, true) },
		"plan":       func(p *Printer) error { return p.Plans(filled(&flotillav1.PreviewReleaseResponse{})) },
		"operation":  func(p *Printer) error { return p.Operation(operation) },
		"operations": func(p *Printer) error { return p.Operations([]*flotillav1.Operation{operation}) },
		"outcome":    func(p *Printer) error { return p.Outcome(operation) },
		"cluster":    func(p *Printer) error { return p.Cluster(cluster) },
		"clusters":   func(p *Printer) error { return p.Clusters([]*flotillav1.Cluster{cluster}) },
		"written":    func(p *Printer) error { return p.Written([]string{hostile}) },
	} {
		for _, format := range []Format{Table, JSON, YAML} {
			var out strings.Builder
			if err := show(&Printer{Out: &out, Format: format, Terminal: true, Now: time.Now}); err != nil {
				t.Fatalf("%s as %s: %v", name, format, err)
			}
			if out.Len() == 0 || strings.ContainsAny(out.String(), "\x1b\x07\r\u009b\u202e") || format == JSON && !json.Valid([]byte(out.String())) {
				t.Errorf("%s as %s: %q", name, format, &out)
			}
		}
	}
}

func TestProgramsGetTextUnchanged(t *testing.T) {
	var plain, encoded strings.Builder
	_ = (&Printer{Out: &plain, Format: Table}).Rendered(hostile)
	_ = (&Printer{Out: &encoded, Format: JSON}).Rendered(hostile)
	var decoded struct{ Manifest string }
	if err := json.Unmarshal([]byte(encoded.String()), &decoded); err != nil || decoded.Manifest != hostile || plain.String() != hostile {
		t.Errorf("got %q and %q: %v", &plain, &encoded, err)
	}
}

func TestStatusOfAnOfflineClusterShowsItsAge(t *testing.T) {
	now := time.Date(2030, 1, 4, 12, 0, 0, 0, time.UTC)
	var out strings.Builder
	err := (&Printer{Out: &out, Now: func() time.Time { return now }}).Status(&flotillav1.GetReleaseStatusResponse{
		Observed: timestamppb.New(now.Add(-72 * time.Hour)), UnobservedBecause: "the cluster is offline",
	}, nil)
	want := "OBSERVED: Tue Jan  1 12:00:00 2030 (3d ago); live objects are not shown: the cluster is offline\n"
	if err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestHideSecrets(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nstringData: {password: opensesame}"
	content := &flotillav1.RevisionContent{
		Manifest: Join([]Document{
			{"plain.yaml", secret},
			{"list.yaml", `{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, data: {a: opensesame}}]}`},
			{"other.yaml", "apiVersion: example.com/v1\nkind: Secret\nspec: visible"},
		}),
		Hooks: []*flotillav1.Hook{{Manifest: secret}},
	}
	HideSecrets(content)
	if got := content.String(); strings.Contains(got, "opensesame") || !strings.Contains(got, "visible") || strings.Count(got, "# HIDDEN") != 3 {
		t.Errorf("got %s", got)
	}
}

func TestALongLastCellPadsNoOtherLine(t *testing.T) {
	entries := []*flotillav1.AuditEntry{
		{User: "ci"},
		{User: "ci", Details: map[string]string{"set": "env=prod"}, Problem: &flotillav1.Problem{Reason: flotillav1.Reason_REASON_CLUSTER_NOT_FOUND}},
	}
	got := shown(t, Table, func(p *Printer) error { return p.AuditEntries(entries) })
	if strings.Contains(got, " \n") || !strings.HasSuffix(got, "\tcluster not found; set=env=prod\n") {
		t.Errorf("got %q", got)
	}
}
