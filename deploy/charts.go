// Package deploy holds the charts of the server and the agent. To install them
// from a program, use package installer.
package deploy

import "embed"

// Charts has the folders charts/flotilla-server and charts/flotilla-agent.
//
//go:embed all:charts
var Charts embed.FS
