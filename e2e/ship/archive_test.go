package ship_test

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestTheArchive(t *testing.T) {
	const version, platform = "v0.7.1-rc.1", runtime.GOOS + "-" + runtime.GOARCH
	const name = "flotilla-0.7.1-rc.1-" + platform
	dist, unpacked := t.TempDir(), t.TempDir()
	build(t, nil, "make", "-C", checkout, "dist", "PLATFORMS="+platform, "VERSION="+version, "DIST="+dist)

	archive := filepath.Join(dist, name+".tar.gz")
	if got, want := fleettest.Read(t, dist, "checksums.txt"), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(fleettest.Read(t, archive))), name); got != want {
		t.Errorf("checksums.txt is %q, want %q", got, want)
	}
	build(t, nil, "tar", "-xzf", archive, "-C", unpacked)
	wantFiles(t, unpacked, "flotilla")
	bin := filepath.Join(unpacked, "flotilla")
	wantFiles(t, bin, append([]string{"LICENSE", "completions", "plugin.complete", "plugin.yaml"}, programs...)...)
	if fleettest.Read(t, bin, "LICENSE") != fleettest.Read(t, checkout, "LICENSE") {
		t.Error("the licence differs")
	}
	for _, program := range programs {
		wantPortable(t, filepath.Join(bin, program))
	}

	s := doTheMainJob(t, "archive", bin, version)
	t.Run("completion", func(t *testing.T) { testCompletion(t, s, bin) })
	t.Run("Helm plugin", func(t *testing.T) { testPlugin(t, s, archive) })
	t.Run("reference", func(t *testing.T) {
		if build(t, nil, filepath.Join(checkout, "tools", "reference.sh"), bin)+"\n" != fleettest.Read(t, checkout, "docs", "reference.md") {
			t.Error("docs/reference.md is out of date: run make reference")
		}
	})
}

func wantPortable(t *testing.T, path string) {
	if strings.Contains(fleettest.Read(t, path), checkout+"/internal/") {
		t.Errorf("%s holds the checkout's path", path)
	}
	if runtime.GOOS == "linux" {
		file, err := elf.Open(path)
		fleettest.Check(t, err)
		defer file.Close()
		if file.Section(".interp") != nil {
			t.Errorf("%s is not static", path)
		}
	}
}

// tab presses the key in bash. The function stands in for the one of the
// bash-completion package, which splits the line.
const tab = `_get_comp_words_by_ref() { words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${COMP_WORDS[cword]} prev=${COMP_WORDS[cword-1]}; }
source "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
__start_flotilla
echo "${COMPREPLY[@]}"`

func testCompletion(t *testing.T, s site, bin string) {
	cli := s.tool(t, filepath.Join(bin, "flotilla"))
	for shell, file := range map[string]string{"bash": "flotilla.bash", "zsh": "_flotilla", "fish": "flotilla.fish", "powershell": "flotilla.ps1"} {
		if cli.OK("completion", shell) != fleettest.Read(t, bin, "completions", file) {
			t.Errorf("%s is not what flotilla completion %s prints", file, shell)
		}
	}

	cli.OK("cluster", "add", "spare", "--label", "tier=spare")
	for line, want := range map[string]string{
		"list --cluster ":                        "archive spare",
		"list --cluster archive,s":               `archive\,spare`,
		"list --cluster-selector ti":             "tier=spare",
		"cluster show s":                         "spare",
		"token create ci --cluster a":            "archive",
		"token create ci --role d":               "deployer",
		"status -n a":                            "archive",
		"status -n archive ":                     "web",
		"upgrade --cluster archive -n archive w": "web",
		"history --cluster spare -n archive ":    "",
		"status ":                                "",
	} {
		args := append([]string{"-c", tab, filepath.Join(bin, "completions", "flotilla.bash"), cli.Path}, strings.Split(line, " ")...)
		if got := strings.TrimSpace(s.tool(t, "bash").OK(args...)); got != want {
			t.Errorf("flotilla %s<Tab> offers %q, want %q", line, got, want)
		}
	}
	// After any other directive, a shell offers files.
	for _, line := range []string{"status -n archive --token wrong ", "plan show "} {
		if got := cli.OK(strings.Split("__complete "+line, " ")...); got != ":4\n" {
			t.Errorf("flotilla %s<Tab> gives %q, want nothing and no files", line, got)
		}
	}
}
