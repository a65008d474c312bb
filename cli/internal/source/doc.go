// Package source gets what a release is made from: charts, values and
// post-renderers, with Helm's flags and from the user's Helm configuration.
package source
