// Package archive packs compiled programs into the archives of a release. `make
// dist` compiles them and runs it.
package archive

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/internal/version"
)

// release is all that the archives depend on, beside the programs.
type release struct {
	dist, licence, version string
	epoch                  int64
}

func (r release) number() string { return strings.TrimPrefix(r.version, "v") }

// Command returns the command that writes the archives and their checksums.
func Command() *cobra.Command {
	r := release{version: version.String()}
	cmd := &cobra.Command{
		Use:  "archives OS-ARCH...",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, platforms []string) error { return r.write(platforms, cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&r.dist, "dist", "dist", "folder that has OS-ARCH/PROGRAM, and gets the archives")
	flags.StringVar(&r.licence, "licence", "LICENSE", "file with the licence")
	flags.Int64Var(&r.epoch, "epoch", 0, "Unix time that the files are dated")
	return cmd
}

func (r release) write(platforms []string, out io.Writer) error {
	// Helm refuses a plugin of any other version, and the skew rule couldn't judge it.
	if _, err := semver.StrictNewVersion(r.number()); err != nil {
		return fmt.Errorf("VERSION must be like v1.2.3 or v1.2.3-rc.1, not %q: %w", r.version, err)
	}
	var sums bytes.Buffer
	for _, platform := range slices.Compact(slices.Sorted(slices.Values(platforms))) {
		name, sum, err := r.pack(platform)
		if err != nil {
			return fmt.Errorf("the archive for %s: %w", platform, err)
		}
		fmt.Fprintf(io.MultiWriter(&sums, out), "%x  %s\n", sum, name)
	}
	return os.WriteFile(filepath.Join(r.dist, "checksums.txt"), sums.Bytes(), 0o644)
}

// folder is all that an archive holds. Helm installs a plugin under the part of the
// archive's name before "-DIGITS.", and expects a folder of that name. With a
// version in it, two could be installed at once, which disables all of Helm's plugins.
const folder = "flotilla"

// pack writes one archive.
func (r release) pack(platform string) (name string, sum []byte, err error) {
	files, err := r.contents(platform)
	if err != nil {
		return "", nil, err
	}
	extension, encode := ".tar.gz", writeTar
	if isWindows(platform) {
		extension, encode = ".zip", writeZip
	}
	name = folder + "-" + r.number() + "-" + platform + extension
	archive, err := os.Create(filepath.Join(r.dist, name))
	if err != nil {
		return "", nil, err
	}
	hash := sha256.New()
	// A zip file has no date before 1980.
	date := time.Unix(max(r.epoch, time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC).Unix()), 0).UTC()
	err = encode(io.MultiWriter(archive, hash), date, files)
	return name, hash.Sum(nil), errors.Join(err, archive.Close())
}

func isWindows(platform string) bool { return strings.HasPrefix(platform, "windows-") }
