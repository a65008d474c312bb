package digest

import (
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"strings"
)

// Algorithm is a hash by which stored content is verified. Whichever is chosen,
// content is named by [Of], as clients and agents of every version know that name.
type Algorithm string

// The algorithms.
const (
	SHA256 Algorithm = "sha256"
	SHA512 Algorithm = "sha512"
)

// ParseAlgorithm returns the algorithm of a name, and SHA256 for none.
func ParseAlgorithm(name string) (Algorithm, error) {
	switch a := Algorithm(name); a {
	case "":
		return SHA256, nil
	case SHA256, SHA512:
		return a, nil
	}
	return "", fmt.Errorf("unknown algorithm %q: use %s or %s", name, SHA256, SHA512)
}

// Of returns the digest of data, as "ALGORITHM:HEX".
func (a Algorithm) Of(data []byte) string {
	if a != SHA512 {
		return Of(data)
	}
	sum := sha512.Sum512(data)
	return "sha512:" + hex.EncodeToString(sum[:])
}

// Matches reports whether data has a digest, by the algorithm that the digest names.
func Matches(digest string, data []byte) bool {
	name, _, _ := strings.Cut(digest, ":")
	return Algorithm(name).Of(data) == digest
}
