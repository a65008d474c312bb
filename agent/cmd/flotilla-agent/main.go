// Command flotilla-agent carries out a Flotilla server's releases in one cluster.
package main

import (
	"os"

	"github.com/flotilla-sh/flotilla/agent/internal/daemon"
	"github.com/flotilla-sh/flotilla/internal/service"
)

func main() { os.Exit(service.Execute(daemon.Command())) }
