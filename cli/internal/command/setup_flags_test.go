package command

import (
	"fmt"
	"testing"
)

func TestSplitImage(t *testing.T) {
	for image, want := range map[string]string{
		"agent":                     "map[digest: repository:agent tag:]",
		"host:5000/agent":           "map[digest: repository:host:5000/agent tag:]",
		"host:5000/agent:1.0":       "map[digest: repository:host:5000/agent tag:1.0]",
		"host/agent:1@sha256:0123":  "map[digest:sha256:0123 repository:host/agent tag:1]",
		"":                          "refused",
		"host/agent:":               "refused",
		"https://host/agent:latest": "refused",
	} {
		parts, err := splitImage(image)
		got := fmt.Sprint(parts)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", image, got, want)
		}
	}
}
