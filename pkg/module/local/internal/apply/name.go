package apply

import (
	"crypto/sha256"
	"fmt"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Identify returns an object's identity. One with only a generateName is named
// as Kubernetes would name it, but from the seed and not at random: every attempt
// at a command then means the same object, so none is made twice or lost.
func Identify(object *modulev1.Object, seed string) manifest.ID {
	const (
		letters       = "bcdfghjklmnpqrstvwxz2456789"
		suffixLength  = 5
		longestPrefix = 63 - suffixLength
	)
	id := manifest.IDOf(object.GetRef())
	if id.Name != "" {
		return id
	}
	// Content that can't be decoded is refused when it is written.
	if decoded, err := manifest.Decode(object.GetContent().GetData()); err == nil {
		id.Name = fmt.Sprintf("%.*s", longestPrefix, decoded.GetGenerateName())
	}
	sum := sha256.Sum256([]byte(seed))
	for _, b := range sum[:suffixLength] {
		id.Name += string(letters[int(b)%len(letters)])
	}
	return id
}
