package chart

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// maxStreamBytes leaves each entry room for its headers. Those unpack to
// nothing, so the limit on files alone would let an archive hold any amount.
const maxStreamBytes = MaxUnpackedBytes + MaxFiles*4096

// unpacker reads a chart's archive and those within it on one budget. Helm's
// own reader starts afresh for each.
type unpacker struct {
	entries  int
	unpacked int64
	streamed int64
}

// unpack returns an archive's files, named from the chart's folder.
func (u *unpacker) unpack(data []byte) ([]*archive.BufferedFile, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("not a gzipped archive: %w", err)
	}
	stream := &io.LimitedReader{R: unzipped, N: maxStreamBytes - u.streamed}
	files, err := u.read(tar.NewReader(stream))
	if err == nil {
		// The checksum comes after the last entry. What follows it is no concern of ours.
		if _, rest := io.Copy(io.Discard, stream); errors.Is(rest, gzip.ErrChecksum) {
			err = fmt.Errorf("damaged archive: %w", rest)
		}
	}
	if u.streamed = maxStreamBytes - stream.N; stream.N == 0 {
		return nil, tooLarge("the chart's unpacked size", MaxUnpackedBytes)
	}
	return files, err
}

func (u *unpacker) read(entries *tar.Reader) ([]*archive.BufferedFile, error) {
	var files []*archive.BufferedFile
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, fmt.Errorf("damaged archive: %w", err)
		}
		if u.entries++; u.entries > MaxFiles {
			return nil, problem.New(problem.Limit, "the chart is over the limit of %d files", MaxFiles)
		}
		if header.FileInfo().IsDir() || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		name, err := nameInChart(header.Name)
		if err != nil {
			return nil, err
		}
		// A link has no content, whatever its header says, and is never followed.
		size := header.Size
		if header.Typeflag == tar.TypeLink || !header.FileInfo().Mode().IsRegular() {
			size = 0
		}
		if size > MaxUnpackedBytes-u.unpacked {
			return nil, tooLarge("the chart's unpacked size", MaxUnpackedBytes)
		}
		u.unpacked += size
		data := make([]byte, size)
		if _, err := io.ReadFull(entries, data); err != nil {
			return nil, fmt.Errorf("damaged archive: reading %q: %w", name, err)
		}
		files = append(files, &archive.BufferedFile{
			Name: name, ModTime: header.ModTime, Data: bytes.TrimPrefix(data, []byte("\uFEFF")),
		})
	}
}

// nameInChart drops the folder that holds the chart from an entry's name.
func nameInChart(entry string) (string, error) {
	// Archives made on Windows have backslashes.
	slashed := strings.ReplaceAll(entry, `\`, "/")
	folder, name, _ := strings.Cut(slashed, "/")
	name = path.Clean(name)
	onDrive := len(name) > 2 && name[1:3] == ":/"
	if slices.Contains([]string{"", "..", "Chart.yaml"}, folder) || name == "." || strings.HasPrefix(name, "..") || path.IsAbs(name) || onDrive {
		return "", problem.New(problem.Limit, "the path %.200q is outside the chart's folder, the limit of what an archive may hold", entry)
	}
	return name, nil
}
