// Package image packs the server and the agent into OCI images, with no container
// runtime and no base image. `make images` compiles the programs and runs it.
package image

import (
	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/internal/version"
)

// Command returns the command that builds the images.
func Command() *cobra.Command {
	b := build{version: version.String()}
	cmd := &cobra.Command{
		Use:  "images",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return b.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&b.dist, "dist", "dist", "folder that has linux-ARCH/PROGRAM, and gets images/PROGRAM")
	flags.StringVar(&b.registry, "registry", "localhost", "HOST[/PATH] under which the images are named")
	flags.BoolVar(&b.push, "push", false, "also push them, with the credentials of Docker's or Podman's config")
	flags.StringVar(&b.revision, "revision", "", "commit that the programs were built from")
	flags.Int64Var(&b.epoch, "epoch", 0, "Unix time that the images and their files are dated")
	return cmd
}
