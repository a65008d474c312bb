package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

const chart = "examples/charts/storefront"

// tour shows each command as a user would type it, and runs it.
func tour(ctx context.Context, cli fleet.Program) error {
	onEach := func(command string) (commands []string) {
		for _, path := range fleet.Paths() {
			commands = append(commands, command+" -n shop --cluster "+path.ClusterName())
		}
		return commands
	}
	for _, stop := range []struct {
		title    string
		commands []string
	}{
		{"One agent dials in over gRPC and one over NATS; the third cluster is the server's own", []string{"cluster list"}},
		{"Install", onEach("install shop " + chart + " --create-namespace --wait")},
		{"Upgrade", onEach("upgrade shop " + chart + " --set image.tag=1.29 --set replicas=3 --wait")},
		{"Roll back", onEach("rollback shop 1 --wait")},
		{"History", onEach("history shop")},
		{"What is running now", onEach("status shop")[:1]},
	} {
		fmt.Printf("\n# %s\n", stop.title)
		for _, command := range stop.commands {
			fmt.Printf("\n$ flotilla %s\n", command)
			cmd := cli.Command(ctx, strings.Fields(command)...)
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("flotilla %s: %w", command, err)
			}
		}
	}
	return nil
}
