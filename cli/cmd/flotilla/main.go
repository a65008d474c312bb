// Command flotilla releases Helm charts to the clusters of a Flotilla server.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/flotilla-sh/flotilla/cli/internal/command"
)

func main() {
	// A command is brief, and its heap small: collecting would only delay it.
	debug.SetGCPercent(400)
	os.Exit(command.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
