// Package version tells which build of Flotilla is running.
package version

// stamp is set by the linker when a tagged commit is built.
var stamp = "v0.1.0-dev"

// String returns the version, such as "v0.1.0".
func String() string { return stamp }
