package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) test() *cobra.Command {
	var f submitFlags
	var filters []string
	var logs bool
	var account accountFlag
	cmd := &cobra.Command{
		Use:   "test RELEASE",
		Short: "Run the tests of a release's chart",
		Example: `  flotilla test web --cluster edge-1 --logs
  flotilla test web --cluster edge-1 --filter '!name=web-load-test'`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &flotillav1.TestReleaseRequest{Run: &flotillav1.RunOptions{Timeout: f.limit(), ServiceAccount: account.name}, Logs: logs}
			if err := cmp.Or(f.check(), addFilters(request, filters)); err != nil {
				return err
			}
			return a.onEach(cmd.Context(), job{release: args[0], submit: &f, verbose: true, run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				request := proto.CloneOf(request)
				request.Release, request.Submit = release, f.options()
				operation, err := a.submit(ctx, c, &f, &flotillav1.Change{Request: &flotillav1.Change_Test{Test: request}})
				if !client.Finished(operation) || operation.GetRevision() == nil {
					return a.conclude(operation, err)
				}
				// The phase of each test matters most when one has failed.
				return cmp.Or(err, a.printRevision(ctx, c, operation, view.Sections{Values: a.debug, Manifest: a.debug, HideNotes: true}))
			}})
		},
	}
	f.add(cmd.Flags())
	account.add(cmd.Flags())
	cmd.Flags().StringSliceVar(&filters, "filter", nil, "run only the test name=NAME, or all but !name=NAME (repeatable)")
	cmd.Flags().BoolVar(&logs, "logs", false, "print the output of the tests' containers as they run")
	return a.onClusters(cmd)
}

func addFilters(request *flotillav1.TestReleaseRequest, filters []string) error {
	for _, filter := range filters {
		rest, negated := strings.CutPrefix(filter, "!")
		name, ok := strings.CutPrefix(strings.TrimSpace(rest), "name=")
		switch {
		case !ok || name == "":
			return fmt.Errorf("--filter %q: use name=NAME or !name=NAME", filter)
		case negated:
			request.Exclude = append(request.Exclude, name)
		default:
			request.Include = append(request.Include, name)
		}
	}
	return nil
}
