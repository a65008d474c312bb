// Command flotilla releases Helm charts to the clusters of a Flotilla server.
package main

import (
	"context"
	"os"

	"github.com/flotilla-sh/flotilla/cli/internal/command"
)

func main() {
	os.Exit(command.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
