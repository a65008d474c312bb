// Command flotilla-server keeps the history of releases, and sends their changes
// to clusters.
package main

import (
	"fmt"
	"os"

	"github.com/flotilla-sh/flotilla/internal/service"
	"github.com/flotilla-sh/flotilla/server/internal/command"
	"github.com/flotilla-sh/flotilla/server/internal/render"
)

func main() {
	if !render.IsWorker() {
		os.Exit(service.Execute(command.New()))
	}
	if err := render.RunWorker(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
