package source

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// pack archives the files that Helm would load from dir. The result depends on
// their names and content alone, so a fresh checkout has the same digest.
func pack(dir string, stderr io.Writer) ([]byte, error) {
	if _, err := os.Stat(filepath.Join(dir, metadataFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s file is missing, so this directory is not a chart", metadataFile)
	}
	files, err := listFiles(dir, stderr)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	entries := tar.NewWriter(zipped)
	for _, name := range files {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		if err := entries.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return nil, err
		}
		if _, err := entries.Write(data); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(entries.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	if archive.Len() > chart.MaxArchiveBytes {
		return nil, problem.New(problem.Limit, "its archive is over the limit of %d MiB", chart.MaxArchiveBytes>>20)
	}
	return archive.Bytes(), nil
}

// walker lists a chart's files, and stops at a limit before any is read.
type walker struct {
	root   string
	rules  *ignore.Rules
	stderr io.Writer

	files   []string
	folders int
	size    int64
}

func listFiles(dir string, stderr io.Writer) ([]string, error) {
	rules, err := ignore.ParseFile(filepath.Join(dir, ignore.HelmIgnore))
	if errors.Is(err, fs.ErrNotExist) {
		rules, err = ignore.Empty(), nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	root, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	w := &walker{root: root, rules: rules, stderr: stderr}
	if err := w.folder(".", nil); err != nil {
		return nil, err
	}
	// Helm's order of files is kept, as it is the order of the CRDs.
	return w.files, nil
}

func (w *walker) folder(name string, above []fs.FileInfo) error {
	entries, err := os.ReadDir(filepath.Join(w.root, name))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.visit(path.Join(name, entry.Name()), entry, above); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visit(name string, entry fs.DirEntry, above []fs.FileInfo) error {
	info, unreadable := os.Stat(filepath.Join(w.root, name))
	if unreadable != nil {
		// A link to nothing, such as an editor's lock, matters only if it isn't ignored.
		if link, err := entry.Info(); err == nil && w.rules.Ignore(name, link) {
			return nil
		}
		return fmt.Errorf("%s cannot be followed: %w", name, errors.Unwrap(unreadable))
	}
	if w.rules.Ignore(name, info) {
		return nil
	}
	if entry.Type()&fs.ModeSymlink != 0 {
		w.warnIfOutside(name)
	}
	switch {
	case len(w.files) >= chart.MaxFiles || w.folders >= chart.MaxFiles:
		return tooMany()
	case strings.Contains(name, `\`):
		return fmt.Errorf("%s has a backslash in its name, which an archive cannot keep: rename it", name)
	case info.IsDir():
		if slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }) {
			return fmt.Errorf("symbolic links form a loop at %s", name)
		}
		w.folders++
		return w.folder(name, append(above, info))
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: remove it, or list it in %s", name, ignore.HelmIgnore)
	}
	if w.size += info.Size(); w.size > chart.MaxUnpackedBytes {
		return fmt.Errorf("%w at %s; list in %s what is not part of it", tooLarge(), name, ignore.HelmIgnore)
	}
	w.files = append(w.files, name)
	return nil
}

// warnIfOutside tells the user that a file from elsewhere on their machine is
// about to be sent to the server.
func (w *walker) warnIfOutside(link string) {
	target, err := realPath(filepath.Join(w.root, link))
	if err == nil && !strings.HasPrefix(target+string(filepath.Separator), w.root+string(filepath.Separator)) {
		fmt.Fprintf(w.stderr, "WARNING: the chart includes %q, through the symbolic link %q\n", target, link)
	}
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func tooLarge() error {
	return problem.New(problem.Limit, "its unpacked size is over the limit of %d MiB", chart.MaxUnpackedBytes>>20)
}

func tooMany() error {
	return problem.New(problem.Limit, "it is over the limit of %d files", chart.MaxFiles)
}
