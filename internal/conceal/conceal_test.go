package conceal

import (
	"testing"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestMaskLeavesNoPartOfASecret(t *testing.T) {
	var s Secrets
	s.Add([]any{"admin", "admin-hunter2", "er2000", "hidden", `p"w\d<1`})
	for text, want := range map[string]string{
		"admin:admin-hunter2@db":     "(hidden):(hidden)@db",
		"admin-hunter2000 is wrong":  "(hidden) is wrong",
		`Invalid value: "p\"w\\d<1"`: `Invalid value: "(hidden)"`,
		`{"value":"p\"w\\d\u003c1"}`: `{"value":"(hidden)"}`,
		"nothing to see":             "nothing to see",
		"":                           "",
	} {
		if got := s.Mask(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestHideCoversTheKeysOfItems(t *testing.T) {
	var s Secrets
	s.Add([]any{"vault.example.com", "a]b c", "spec"})
	for path, want := range map[string]string{
		"spec.rules[host=vault.example.com].port": "spec.rules[host=(hidden)].port",
		`spec.env[name="a]b c"].value`:            `spec.env[name="(hidden)"].value`,
		"spec.containers[name=web].image":         "spec.containers[name=web].image",
	} {
		field := &flotillav1.FieldDiff{Path: path}
		s.Hide([]*flotillav1.ObjectDiff{{Fields: []*flotillav1.FieldDiff{field}}})
		if field.GetPath() != want {
			t.Errorf("%s became %s, want %s", path, field.GetPath(), want)
		}
	}
}

func TestBinarySecretsCanBeStored(t *testing.T) {
	var s Secrets
	s.Add("key\xfe\xedstore")
	if _, err := proto.Marshal(&storev1.Prepared{Secrets: s}); err != nil {
		t.Fatal(err)
	}
	if got := s.Mask("a2V5/u1zdG9yZQ=="); got != "(hidden)" {
		t.Errorf("its base64 became %s", got)
	}
}
