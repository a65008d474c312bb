// Package digest names content by its hash.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
)

var (
	form    = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	mention = regexp.MustCompile(`sha256:[0-9a-f]{64}`)
)

// Of returns the digest of data, as "sha256:HEX".
func Of(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// In returns the digests that occur in text.
func In(text string) []string { return mention.FindAllString(text, -1) }

// Valid reports whether s has the form of a digest.
func Valid(s string) bool { return form.MatchString(s) }
