package command

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/version"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// briefWait bounds a call whose answer is only a nicety.
const briefWait = 5 * time.Second

func (a *app) version() *cobra.Command {
	var short bool
	var format string
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the versions of the CLI and the server",
		Example: `  flotilla version
  flotilla version --template '{{.Version}} renders as Helm {{.HelmVersion}}'`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case format != "":
				return a.printer().FormattedVersion(build(), format)
			case short:
				return a.printer().ShortVersion(build())
			case a.config.Server == "":
				return a.printer().Version(build(), nil)
			}
			server, err := a.serverVersion(cmd.Context())
			if err != nil {
				a.warn(fmt.Sprintf("the server's version is unknown: %s", err))
			}
			return a.printer().Version(build(), server)
		},
	}
	cmd.Flags().BoolVar(&short, "short", false, "print only the CLI's version")
	cmd.Flags().StringVar(&format, "template", "", "Go template over .Version, .GitCommit, .GitTreeState, .GoVersion and .HelmVersion")
	return cmd
}

func (a *app) serverVersion(ctx context.Context) (*flotillav1.GetVersionResponse, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, briefWait)
	defer cancel()
	return c.Releases().GetVersion(ctx, &flotillav1.GetVersionRequest{})
}

func build() view.Build {
	b := view.Build{Version: version.String(), GoVersion: runtime.Version(), HelmVersion: chart.HelmVersion}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				b.GitCommit = setting.Value
			case "vcs.modified":
				b.GitTreeState = map[string]string{"true": "dirty", "false": "clean"}[setting.Value]
			}
		}
	}
	return b
}
