package archive

import (
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compiled returns a release of stand-ins for programs. e2e/ship packs real ones.
func compiled(t *testing.T, mode fs.FileMode, date time.Time) release {
	r := release{dist: t.TempDir(), licence: "../../LICENSE", version: "v1.2.3-rc.1"}
	for _, program := range []string{"darwin-arm64/flotilla", "darwin-arm64/flotilla-agent", "darwin-arm64/flotilla-server", "windows-amd64/flotilla.exe"} {
		path := filepath.Join(r.dist, program)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(program), mode))
		check(t, os.Chtimes(path, date, date))
	}
	return r
}

func TestArchivesHoldNothingOfTheMachine(t *testing.T) {
	var first, second strings.Builder
	check(t, compiled(t, 0o700, time.Now()).write([]string{"windows-amd64", "darwin-arm64"}, &first))
	check(t, compiled(t, 0o644, time.Unix(1e9, 0)).write([]string{"darwin-arm64", "windows-amd64", "darwin-arm64"}, &second))
	if first.String() != second.String() || strings.Count(first.String(), "\n") != 2 {
		t.Errorf("want the same two checksums twice, got\n%sand\n%s", &first, &second)
	}
}

func TestWindowsGetsTheCLIInAZipFile(t *testing.T) {
	r := compiled(t, 0o755, time.Now())
	check(t, r.write([]string{"windows-amd64"}, io.Discard))
	archive, err := zip.OpenReader(filepath.Join(r.dist, "flotilla-1.2.3-rc.1-windows-amd64.zip"))
	check(t, err)
	defer archive.Close()
	var names []string
	for _, f := range archive.File {
		names = append(names, strings.TrimPrefix(f.Name, folder))
		if f.Modified.Year() != 1980 {
			t.Errorf("%s is dated %s", f.Name, f.Modified)
		}
	}
	want := []string{"/", "/LICENSE", "/plugin.yaml", "/flotilla.exe", "/completions/", "/completions/flotilla.bash",
		"/completions/_flotilla", "/completions/flotilla.fish", "/completions/flotilla.ps1"}
	if !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
	if program, err := fs.ReadFile(archive, folder+"/flotilla.exe"); string(program) != "windows-amd64/flotilla.exe" {
		t.Errorf("the program is %q: %v", program, err)
	}
}

func TestBadInputNamesTheCause(t *testing.T) {
	r := compiled(t, 0o755, time.Now())
	if err := r.write([]string{"linux-arm64"}, io.Discard); err == nil || !strings.Contains(err.Error(), "linux-arm64/flotilla") {
		t.Errorf("without programs: %v", err)
	}
	r.version = "nightly"
	if err := r.write([]string{"darwin-arm64"}, io.Discard); err == nil || !strings.Contains(err.Error(), "VERSION must be like") {
		t.Errorf("with a word for a version: %v", err)
	}
}
