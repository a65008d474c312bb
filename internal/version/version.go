// Package version tells which build of Flotilla is running.
package version

import (
	"runtime/debug"
	"strings"
	"sync"
)

const (
	module = "github.com/flotilla-sh/flotilla"
	// unreleased is the version of a build that follows no tag.
	unreleased = "v0.1.0-dev"
)

// stamp is set by the linker when make builds a tagged commit.
var stamp string

var current = sync.OnceValue(func() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return recorded(info)
	}
	return unreleased
})

// String returns the version, such as "v0.1.0".
func String() string { return current() }

// recorded returns the version that Go has noted for this module: in a program
// that `go install` built, or in someone else's that imports it.
func recorded(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		// Go counts untagged commits from v0.0.0, which the skew rule would believe.
		if m.Path == module && m.Replace == nil && strings.HasPrefix(m.Version, "v") && !strings.HasPrefix(m.Version, "v0.0.0") {
			// The version is also an image's tag, which can't hold the + of +dirty.
			return strings.ReplaceAll(m.Version, "+", "-")
		}
	}
	return unreleased
}
