// Command image packs the server and the agent into OCI images, with no container
// runtime and no base image. `make images` compiles the programs and runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/flotilla-sh/flotilla/internal/version"
)

func main() {
	b := build{version: version.String()}
	flag.StringVar(&b.dist, "dist", "dist", "folder that has linux-ARCH/PROGRAM, and gets images/PROGRAM")
	flag.StringVar(&b.registry, "registry", "localhost", "HOST[/PATH] under which the images are named")
	flag.BoolVar(&b.push, "push", false, "also push them, with the credentials of Docker's or Podman's config")
	flag.StringVar(&b.revision, "revision", "", "commit that the programs were built from")
	flag.Int64Var(&b.epoch, "epoch", 0, "Unix time that the images and their files are dated")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}
