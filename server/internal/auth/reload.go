package auth

import (
	"bytes"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// reloadEvery is how long files are taken to be as they were.
const reloadEvery = time.Second

// reloaded is a value made from files that may be replaced, as those of a
// mounted Secret are. Files that give no value leave the last one in use.
type reloaded[T any] struct {
	paths []string
	parse func(contents [][]byte) (T, error)
	log   hclog.Logger

	mu       sync.Mutex
	value    T
	contents [][]byte
	readAt   time.Time
	failing  bool
}

func newReloaded[T any](log hclog.Logger, parse func([][]byte) (T, error), paths ...string) (*reloaded[T], error) {
	r := &reloaded[T]{paths: paths, parse: parse, log: log}
	_, err := r.read()
	return r, err
}

func (r *reloaded[T]) get() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readAt) < reloadEvery {
		return r.value
	}
	changed, err := r.read()
	if changed {
		r.log.Info("reloaded", "files", r.paths)
	} else if err != nil && !r.failing {
		r.log.Warn("keeping what the files held before", "files", r.paths, "error", err)
	}
	r.failing = err != nil
	return r.value
}

func (r *reloaded[T]) read() (changed bool, _ error) {
	r.readAt = time.Now()
	var contents [][]byte
	for _, path := range r.paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return false, err
		}
		contents = append(contents, bytes.TrimPrefix(content, []byte("\ufeff")))
	}
	if slices.EqualFunc(contents, r.contents, bytes.Equal) {
		return false, nil
	}
	value, err := r.parse(contents)
	if err != nil {
		return false, err
	}
	r.value, r.contents = value, contents
	return true, nil
}
