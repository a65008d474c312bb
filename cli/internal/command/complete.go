package command

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// addCompletion adds the command that prints the shells' scripts, and completes
// the values of flags.
func (a *app) addCompletion(root *cobra.Command) {
	a.completeFlags(root)
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Example = `  source <(flotilla completion bash)
  flotilla completion fish > ~/.config/fish/completions/flotilla.fish`
	}
}

// completeFlags goes by a flag's name, so a command's own --cluster completes too.
func (a *app) completeFlags(cmd *cobra.Command) {
	byName := map[string]cobra.CompletionFunc{
		"cluster": a.completeClusterList, "namespace": a.completeNamespaces, "context": a.completeContexts,
		"cluster-selector": a.completeSelector, "output": completeFormats,
	}
	register := func(flag *pflag.Flag) {
		complete := byName[flag.Name]
		if c, ok := flag.Value.(*choice); ok {
			complete = cobra.FixedCompletions(c.words, cobra.ShellCompDirectiveNoFileComp)
		}
		// Only text can be a file's name.
		if complete == nil && !strings.HasPrefix(flag.Value.Type(), "string") {
			complete = cobra.NoFileCompletions
		}
		if complete != nil {
			// It fails only for a flag that has a completion already.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
		}
	}
	cmd.Flags().VisitAll(register)
	cmd.PersistentFlags().VisitAll(register)
	for _, child := range cmd.Commands() {
		a.completeFlags(child)
	}
}

func completeFormats(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	formats := []string{"table", "json", "yaml"}
	if cmd.Annotations[printsMarkdown] != "" {
		formats = append(formats, "markdown")
	}
	return formats, cobra.ShellCompDirectiveNoFileComp
}

// complete asks the server for the words that a shell offers. A failure offers none,
// and is not reported as one, for which bash and fish would offer files.
func (a *app) complete(cmd *cobra.Command, ask func(context.Context, *client.Client) ([]string, error)) ([]string, cobra.ShellCompDirective) {
	if err := a.configure(cmd); err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	c, err := a.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), briefWait)
	defer cancel()
	words, err := ask(ctx, c)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeClusters(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, c *client.Client) ([]string, error) { return clusterNames(ctx, c, "") })
}

// completeClusterList completes the last name of --cluster a,b.
func (a *app) completeClusterList(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, directive := a.completeClusters(cmd, args, typed)
	return lastOfList(typed, names), directive
}

// completeSelector completes the last term of a selector, with the labels that clusters have.
func (a *app) completeSelector(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, c *client.Client) (terms []string, err error) {
		clusters, err := listClusters(ctx, c, "")
		for _, cluster := range clusters {
			for key, value := range cluster.GetLabels() {
				terms = append(terms, key+"="+value)
			}
		}
		return lastOfList(typed, terms), err
	})
}

// lastOfList puts what has been typed up to the last comma before each word.
func lastOfList(typed string, words []string) []string {
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	for i := range words {
		words[i] = earlier + words[i]
	}
	return words
}

func (a *app) completeReleases(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, _ *client.Client) ([]string, error) {
		return a.releaseWords(ctx, a.namespace, (*flotillav1.ReleaseRef).GetName)
	})
}

// completeNamespaces offers those that have a release.
func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, _ *client.Client) ([]string, error) {
		return a.releaseWords(ctx, "", (*flotillav1.ReleaseRef).GetNamespace)
	})
}

// releaseWords returns a word for each release in the chosen clusters.
func (a *app) releaseWords(ctx context.Context, namespace string, word func(*flotillav1.ReleaseRef) string) ([]string, error) {
	return gatherClusters(ctx, a, func(ctx context.Context, c *client.Client, cluster string) (words []string, err error) {
		releases, err := collect(c.ListReleases(ctx, &flotillav1.ListReleasesRequest{Cluster: cluster, Namespace: namespace}), 0)
		for _, release := range releases {
			words = append(words, word(release.GetRelease()))
		}
		return words, err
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
