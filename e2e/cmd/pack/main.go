// Command pack makes archives and images of compiled programs, for `make dist`
// and `make images`.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/deploy/archive"
	"github.com/flotilla-sh/flotilla/deploy/image"
)

func main() {
	root := &cobra.Command{Use: "pack", SilenceUsage: true}
	root.AddCommand(archive.Command(), image.Command())
	if root.Execute() != nil {
		os.Exit(1)
	}
}
