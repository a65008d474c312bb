package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

const chart = "examples/charts/storefront"

// step is a command as a user would type it, with PLAN and ROLLOUT for the IDs
// last printed, and the exit status that it must have.
type step struct {
	title, command string
	status         int
}

func steps() []step {
	const (
		everywhere = " -n shop --cluster-selector env=prod"
		release    = "shop " + chart + everywhere
	)
	canary := fleet.GRPC.ClusterName()
	return []step{
		{title: "One agent dials in over gRPC and one over NATS; the third cluster is the server's own", command: "cluster list"},
		{title: "Helm's commands, on all three at once", command: "install " + release + " --create-namespace --wait --hide-notes"},
		{command: "upgrade " + release + " --set replicas=3 --wait --hide-notes"},
		{command: "rollback shop 1 --wait" + everywhere},
		{title: "One cluster goes its own way", command: "upgrade shop " + chart + " -n shop --cluster local --set replicas=4 --hide-notes"},
		{title: "See what a change would do to each", command: "plan " + release + " --set image.tag=1.29 --wave canary:ring=canary --soak 3s --approval"},
		{title: "The canary goes first, and the others wait for approval", command: "apply PLAN", status: 4},
		{command: "rollout approve ROLLOUT"},
		{title: "Take it all back: each cluster returns to its own revision", command: "rollout undo ROLLOUT"},
		{command: "history shop -n shop --cluster " + canary},
	}
}

// tour shows each step, and runs it. Progress is shown only if a step goes wrong.
func tour(ctx context.Context, cli fleet.Program) error {
	for _, path := range fleet.Paths() {
		label := []string{"cluster", "label", path.ClusterName(), "env=prod"}
		if path == fleet.GRPC {
			label = append(label, "ring=canary")
		}
		if _, err := cli.Run(ctx, label...); err != nil {
			return err
		}
	}
	var printed strings.Builder
	last := func(prefix string) string {
		ids := append([]string{""}, regexp.MustCompile(`\b`+prefix+`-[a-z0-9]{10}\b`).FindAllString(printed.String(), -1)...)
		return ids[len(ids)-1]
	}
	for _, s := range steps() {
		if s.title != "" {
			fmt.Printf("\n# %s\n", s.title)
		}
		command := strings.NewReplacer("PLAN", last("p"), "ROLLOUT", last("r")).Replace(s.command)
		fmt.Printf("\n$ flotilla %s\n", command)
		var progress strings.Builder
		cmd := cli.Command(ctx, strings.Fields(command)...)
		cmd.Stdout, cmd.Stderr = io.MultiWriter(os.Stdout, &printed), &progress
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != s.status {
			return fmt.Errorf("flotilla %s: exit status %d, not %d: %w\n%s", command, cmd.ProcessState.ExitCode(), s.status, err, &progress)
		}
	}
	return nil
}
