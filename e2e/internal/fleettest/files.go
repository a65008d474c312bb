package fleettest

import (
	"os"
	"path/filepath"
	"testing"
)

// Files is the content of files, by path.
type Files map[string]string

// Write puts the files under a directory.
func (files Files) Write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Check(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

// File returns the path of a new file, in a directory of its own.
func File(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	Files{"file": content}.Write(t, dir)
	return filepath.Join(dir, "file")
}

// Script returns the path of a new shell script.
func Script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script")
	Check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

// Read returns the content of a file, whose path may be given in parts.
func Read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	Check(t, err)
	return string(content)
}
