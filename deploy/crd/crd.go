// Package crd holds the definition of the resource that the crd storage driver uses.
package crd

import _ "embed" // For the manifest.

//go:embed records.yaml
var records string

// Records returns the CustomResourceDefinition, as YAML.
func Records() string { return records }
