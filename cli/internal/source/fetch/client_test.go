package fetch

import "testing"

func TestRedact(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:secret@127.0.0.1/charts?key=secret": "https://127.0.0.1/charts",
		"https://me:sec/ret@127.0.0.1/charts":           "https://127.0.0.1/charts",
		"https://me:sec?ret@127.0.0.1/charts?key=1":     "https://127.0.0.1/charts",
		"oci://127.0.0.1/app:1.0@sha256:abc":            "oci://127.0.0.1/app:1.0@sha256:abc",
		"./charts/app@2":                                "./charts/app@2",
	} {
		if got := Redact(address); got != want {
			t.Errorf("%s became %s, want %s", address, got, want)
		}
	}
}
