package archive

import (
	"bytes"
	_ "embed" // For the plugin's files.
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

var (
	//go:embed plugin.yaml
	pluginManifest string
	//go:embed plugin.complete
	pluginCompletion []byte
)

// file is an entry of an archive, with a path from the archive's folder.
type file struct {
	path string
	mode fs.FileMode
	data []byte
}

// contents lists an archive's entries, with each folder before its files.
func (r release) contents(platform string) ([]file, error) {
	licence, err := os.ReadFile(r.licence)
	if err != nil {
		return nil, err
	}
	files := []file{
		{"", fs.ModeDir | 0o755, nil},
		{"LICENSE", 0o644, licence},
		{"plugin.yaml", 0o644, []byte(strings.Replace(pluginManifest, "VERSION", r.number(), 1))},
	}
	programs := []string{"flotilla.exe"}
	if !isWindows(platform) {
		programs = []string{"flotilla", "flotilla-agent", "flotilla-server"}
		files = append(files, file{"plugin.complete", 0o755, pluginCompletion})
	}
	for _, program := range programs {
		data, err := os.ReadFile(filepath.Join(r.dist, platform, program))
		if err != nil {
			return nil, err
		}
		files = append(files, file{program, 0o755, data})
	}
	scripts, err := completions()
	return append(files, scripts...), err
}

// completions returns what `flotilla completion` prints, under the name that each
// shell looks for. A script knows only the program's name, and asks it the rest.
func completions() ([]file, error) {
	var bash, zsh, fish, powershell bytes.Buffer
	cli := &cobra.Command{Use: "flotilla"}
	err := errors.Join(cli.GenBashCompletionV2(&bash, true), cli.GenZshCompletion(&zsh),
		cli.GenFishCompletion(&fish, true), cli.GenPowerShellCompletionWithDesc(&powershell))
	return []file{
		{"completions/", fs.ModeDir | 0o755, nil},
		{"completions/flotilla.bash", 0o644, bash.Bytes()},
		{"completions/_flotilla", 0o644, zsh.Bytes()},
		{"completions/flotilla.fish", 0o644, fish.Bytes()},
		{"completions/flotilla.ps1", 0o644, powershell.Bytes()},
	}, err
}
