package store

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// readRootKey reads the key of a store that already has one.
func readRootKey(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New(problem.Storage,
			"the root key %s is missing, and the store is encrypted under it: put the file back, or name it with --key-file", path)
	}
	if err != nil {
		return nil, problem.New(problem.Storage, "cannot read the root key: %w", err)
	}
	key, err := base64.StdEncoding.DecodeString(string(text))
	if err != nil || len(key) != keySize {
		return nil, problem.New(problem.Storage, "%s is not a root key: it must hold %d bytes in base64", path, keySize)
	}
	return key, nil
}

// ensureRootKey returns the key for an empty store. A file that exists is used:
// it is the operator's, or that of a first start that was cut short.
func ensureRootKey(path string) ([]byte, error) {
	if path == "" {
		return newKey(), nil
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err := createFile(path, func(temp string) error {
			return os.WriteFile(temp, []byte(base64.StdEncoding.EncodeToString(newKey())+"\n"), 0o600)
		})
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, problem.New(problem.Storage, "cannot create the root key %s: %w", path, err)
		}
	}
	return readRootKey(path)
}

// createFile makes a private file that appears whole and synced, or not at all.
// fill is given an empty file. A file already at path stays, and gives fs.ErrExist.
func createFile(path string, fill func(temp string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if err := fill(temp.Name()); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces its target.
	if err := os.Link(temp.Name(), path); err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
