package store

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// keyHolder is a file or a Secret with the text of a root key.
type keyHolder interface {
	// Read returns fs.ErrNotExist if there is none.
	Read(ctx context.Context) ([]byte, error)
	// Create leaves alone a key that another server has created first.
	Create(ctx context.Context, text []byte) error
	// Replace changes the key, at one stroke, if it is still old. It keeps that
	// under its name and the suffix, and returns where.
	Replace(ctx context.Context, old, text []byte, suffix string) (string, error)
}

// rootKey is a key, and the text that it was read from.
type rootKey struct {
	*sealer
	text  []byte
	place string
}

func (c Config) keyHolder() (keyHolder, error) {
	if c.KeySecret == "" {
		return keyFile(c.KeyPath()), nil
	}
	namespace, err := c.cluster()
	if err != nil {
		return nil, err
	}
	return namespace.KeySecret(c.KeySecret), nil
}

func newKeyText() []byte { return []byte(base64.StdEncoding.EncodeToString(newKey()) + "\n") }

func parseRootKey(text []byte, place string) (*rootKey, error) {
	// Editors on Windows start a file with a byte order mark.
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")))
	if err != nil || len(key) != keySize {
		return nil, problem.New(problem.Storage, "%s is not a root key: it must hold %d bytes in base64", place, keySize)
	}
	sealer, err := newSealer(key)
	return &rootKey{sealer: sealer, text: text, place: place}, err
}

// readRootKey reads the key of a store that already has one.
func (c Config) readRootKey(ctx context.Context) (*rootKey, error) {
	holder, err := c.keyHolder()
	if err != nil {
		return nil, err
	}
	text, err := holder.Read(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New(problem.Storage,
			"the root key %s is missing, and the store is encrypted under it: put it back, or name it with --key-file or --key-secret", c.KeyPlace())
	}
	if err != nil {
		return nil, problem.New(problem.Storage, "cannot read the root key %s: %w", c.KeyPlace(), err)
	}
	return parseRootKey(text, c.KeyPlace())
}

// ensureRootKey returns the key for an empty store. One that exists is used: it
// is the operator's, another replica's, or that of a first start that was cut short.
func (c Config) ensureRootKey(ctx context.Context) (*rootKey, error) {
	if c.KeyPlace() == "" {
		return parseRootKey(newKeyText(), "")
	}
	return c.rootKeyOr(ctx, newKeyText())
}

// rootKeyOr reads the root key, having created it from text if it is missing.
func (c Config) rootKeyOr(ctx context.Context, text []byte) (*rootKey, error) {
	holder, err := c.keyHolder()
	if err != nil {
		return nil, err
	}
	if _, err := holder.Read(ctx); errors.Is(err, fs.ErrNotExist) {
		if err := holder.Create(ctx, text); err != nil {
			return nil, problem.New(problem.Storage, "cannot create the root key %s: %w", c.KeyPlace(), err)
		}
	}
	return c.readRootKey(ctx)
}

type keyFile string

func (f keyFile) Read(context.Context) ([]byte, error) { return os.ReadFile(string(f)) }

func (f keyFile) Create(_ context.Context, text []byte) error {
	// Unlike a rename, a link never replaces the key of a replica that came first.
	if err := writeKey(string(f), os.Link, text); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (f keyFile) Replace(ctx context.Context, old, text []byte, suffix string) (string, error) {
	// Others may read the key through the file that a link leads to.
	path, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return "", err
	}
	// The directory, as the file itself is about to be another.
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if current, err := f.Read(ctx); err != nil || string(current) != string(old) {
		return "", errors.Join(errors.New("it was changed meanwhile"), err)
	}
	if err := writeKey(path+suffix, os.Link, old); err != nil {
		return "", err
	}
	return path + suffix, writeKey(path, inherit, text)
}

// inherit replaces a file with one of the same owner and mode, so that a server
// can still read a key that root has rotated.
func inherit(temp, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if err := errors.Join(os.Chown(temp, int(owner.Uid), int(owner.Gid)), os.Chmod(temp, info.Mode().Perm())); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

func writeKey(path string, publish func(temp, path string) error, text []byte) error {
	return createFile(path, publish, func(temp string) error { return os.WriteFile(temp, text, 0o600) })
}
