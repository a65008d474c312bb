package fetch

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// ReadAll reads r to its end, unless that is more than limit bytes away.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, overLimit(limit)
	}
	return data, err
}

// ReadFile is ReadAll for a file. Its errors leave the path to the caller.
func ReadFile(path string, limit int64) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = ReadAll(file, limit)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err
	}
	return data, err
}

// ReadOutput is ReadAll for what a command writes.
func ReadOutput(cmd *exec.Cmd, limit int64) ([]byte, error) {
	out := &limitedBuffer{limit: limit}
	// A script's children may hold its output open after it has been stopped.
	cmd.Stdout, cmd.WaitDelay = out, 5*time.Second
	err := cmd.Run()
	return out.data, cmp.Or(out.err, err)
}

type limitedBuffer struct {
	limit int64
	data  []byte
	err   error
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.limit {
		b.err = overLimit(b.limit)
		return 0, b.err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

func overLimit(limit int64) error {
	return problem.New(problem.Limit, "the content is over the limit of %d MiB", limit>>20)
}

// WriteFile replaces a file in one step: no reader sees a part of it, and a
// symbolic link in its place is not followed.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
