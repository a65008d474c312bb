package command

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func TestMigrateSaysWhatToKeepAndIgnoresNoFlag(t *testing.T) {
	from := store.Config{DataDir: t.TempDir()}
	from.KeyFile = filepath.Join(from.DataDir, "root.key")
	s, err := store.Open(t.Context(), from)
	if err != nil {
		t.Fatal(err)
	}
	s.Close()
	for _, step := range [][2]string{
		{"--to-namespace=other", "--to-namespace have no effect"},
		{"--keep-source=false", "can't be read without " + from.KeyFile},
	} {
		var out strings.Builder
		cmd := migrate(&from)
		cmd.SetArgs([]string{"--to-data-dir", t.TempDir(), step[0]})
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		if err := cmd.ExecuteContext(t.Context()); !strings.Contains(out.String(), step[1]) {
			t.Errorf("with %s: %v\n%s\nwant %q", step[0], err, &out, step[1])
		}
	}
}
