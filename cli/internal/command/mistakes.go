package command

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The kinds of ID, by what they begin with.
const (
	planID      = "p-"
	rolloutID   = "r-"
	operationID = "op-"
)

// oneID checks the only argument for the ID of something else, or the file or
// empty variable that is given in its place. The server would only not find it.
func oneID(wanted string) cobra.PositionalArgs {
	kinds := map[string]struct{ name, source string }{
		planID:      {"a plan", "flotilla plan prints one"},
		rolloutID:   {"a rollout", "see flotilla rollout list"},
		operationID: {"an operation", "see flotilla operation list"},
	}
	return cobra.MatchAll(arguments(1, 1), func(cmd *cobra.Command, args []string) error {
		given := fmt.Sprintf("%.80q", args[0])
		prefix, _, _ := strings.Cut(args[0], "-")
		switch other, known := kinds[prefix+"-"]; {
		case prefix+"-" == wanted:
			return nil
		case known:
			given = "that of " + other.name
		case args[0] != "" && !strings.Contains(args[0], "."):
			return nil
		}
		return fmt.Errorf("%s takes the ID of %s (%s…), not %s: %s", cmd.CommandPath(), kinds[wanted].name, wanted, given, kinds[wanted].source)
	})
}

// orRollout names the like command for rollouts if one for releases fails on what
// looks like a rollout's ID. A release may have such a name, so it is tried first.
func orRollout(verb string, cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if is, _ := regexp.MatchString("^"+rolloutID+"[a-z2-7]{10}$", args[0]); is && err != nil {
			return fmt.Errorf("%w\nFor the rollout of that ID, run flotilla rollout %s %s", err, verb, args[0])
		}
		return err
	}
	return cmd
}

// elsewhere adds to the error about a missing release the namespaces in which the
// cluster has one of that name, as the usual cause is a forgotten -n.
func elsewhere(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef, err error) error {
	if !problem.Is(err, problem.ReleaseNotFound) || release.GetName() == "" {
		return err
	}
	found, _ := collect(c.ListReleases(ctx, &flotillav1.ListReleasesRequest{Cluster: release.GetCluster(), Filter: exactly(release.GetName())}), 0)
	var flags []string
	for _, revision := range found {
		if namespace := revision.GetRelease().GetNamespace(); namespace != release.GetNamespace() {
			flags = append(flags, "-n "+namespace)
		}
	}
	if len(flags) == 0 {
		return err
	}
	return fmt.Errorf("%w\nThe cluster has a release of that name in another namespace: %s", err, some(flags))
}

// exactly returns the filter for one name.
func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }
