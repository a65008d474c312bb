package testbed_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestOwnWeedIsUsed(t *testing.T) {
	own := filepath.Join(t.TempDir(), "weed")
	if err := os.WriteFile(own, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, env := range [][2]string{{"", own}, {filepath.Dir(own), ""}} {
		t.Setenv("PATH", env[0])
		t.Setenv("WEED", env[1])
		if path, err := testbed.Tool("weed"); path != own {
			t.Errorf("with PATH and WEED %q: %q, %v", env, path, err)
		}
	}
}
