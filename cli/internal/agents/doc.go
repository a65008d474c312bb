// Package agents is what the CLI does with the server when it installs, upgrades
// or removes a cluster's agent. It reads no flag and prints nothing.
package agents
