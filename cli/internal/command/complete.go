package command

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// complete asks the server for the words that a shell offers. A failure offers none.
func (a *app) complete(cmd *cobra.Command, ask func(context.Context, *client.Client) ([]string, error)) ([]string, cobra.ShellCompDirective) {
	if err := a.configure(cmd); err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	c, err := a.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), briefWait)
	defer cancel()
	words, err := ask(ctx, c)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeClusters(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, c *client.Client) ([]string, error) { return clusterNames(ctx, c, "") })
}

func (a *app) completeReleases(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, _ *client.Client) ([]string, error) {
		return gatherClusters(ctx, a, func(ctx context.Context, c *client.Client, cluster string) (names []string, err error) {
			releases, err := collect(c.ListReleases(ctx, &flotillav1.ListReleasesRequest{Cluster: cluster, Namespace: a.namespace}), 0)
			for _, release := range releases {
				names = append(names, release.GetRelease().GetName())
			}
			return names, err
		})
	})
}

func (a *app) completeOperations(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, c *client.Client) (ids []string, err error) {
		recent, err := c.Operations().ListOperations(ctx, &flotillav1.ListOperationsRequest{})
		for _, operation := range recent.GetOperations() {
			ids = append(ids, cobra.CompletionWithDesc(operation.GetId(), operation.GetRelease().GetName()))
		}
		return ids, err
	})
}

// firstOnly completes the first argument, and no other.
func firstOnly(first cobra.CompletionFunc) cobra.CompletionFunc {
	return firstThen(first, cobra.ShellCompDirectiveNoFileComp)
}

// thenFiles completes the first argument, and leaves the others to the shell.
func thenFiles(first cobra.CompletionFunc) cobra.CompletionFunc {
	return firstThen(first, cobra.ShellCompDirectiveDefault)
}

func firstThen(first cobra.CompletionFunc, rest cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, rest
		}
		return first(cmd, args, prefix)
	}
}
