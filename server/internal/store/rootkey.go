package store

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"strings"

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
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(text)))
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
		// Unlike a rename, a link never replaces the key of a replica that came first.
		err := createFile(path, os.Link, func(temp string) error {
			return os.WriteFile(temp, []byte(base64.StdEncoding.EncodeToString(newKey())+"\n"), 0o600)
		})
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, problem.New(problem.Storage, "cannot create the root key %s: %w", path, err)
		}
	}
	return readRootKey(path)
}
