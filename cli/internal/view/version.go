package view

import (
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Build describes the CLI, with Helm's names where Helm has them.
type Build struct {
	Version      string `json:"version"`
	GitCommit    string `json:"git_commit,omitempty"`
	GitTreeState string `json:"git_tree_state,omitempty"`
	GoVersion    string `json:"go_version"`
	// HelmVersion is the release of Helm that renders charts.
	HelmVersion string `json:"helm_version"`
}

type serverBuild struct {
	Version   string `json:"version"`
	GoVersion string `json:"go_version"`
}

// Version prints the versions of the CLI and, unless it is nil, of the server.
func (p *Printer) Version(build Build, server *flotillav1.GetVersionResponse) error {
	shown := struct {
		Build
		Server serverBuild `json:"server,omitzero"`
	}{build, serverBuild{server.GetVersion(), server.GetGoVersion()}}
	return p.print(shown, func(w *page) {
		w.line("Client: %s (%s, Helm %s)", build.Version, build.GoVersion, build.HelmVersion)
		if server != nil {
			w.line("Server: %s (%s)", server.GetVersion(), server.GetGoVersion())
		}
	})
}

// ShortVersion prints the CLI's version alone.
func (p *Printer) ShortVersion(build Build) error {
	return p.print(build, func(w *page) { w.line("%s", build.Version) })
}

// FormattedVersion prints what "helm version --template" does.
func (p *Printer) FormattedVersion(build Build, format string) error { return p.execute(format, build) }
