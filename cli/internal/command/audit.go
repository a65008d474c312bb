package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) audit() *cobra.Command {
	request := &flotillav1.ListAuditEntriesRequest{PageSize: 1000}
	outcome := newChoice("", "succeeded", "failed", "denied", "accepted", "unknown")
	var since, until string
	var most int
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who changed what, who read values, and who was refused",
		Long: `Show the audit log, newest first. An admin of some clusters or namespaces sees
the entries about those. A default cluster or namespace hides nothing here.`,
		Example: `  flotilla audit --since 24h --outcome denied
  flotilla audit --cluster edge-1 -n shop --release web
  flotilla audit --since 2026-03-01 --max 0 -o json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) (err error) {
			if most < 0 {
				return errors.New("--max must not be negative: 0 shows all")
			}
			if request.Since, err = parseMoment("since", since); err != nil {
				return err
			}
			if request.Until, err = parseMoment("until", until); err != nil {
				return err
			}
			if a.typedTarget() {
				if request.Clusters, err = a.selected(ctx, c); err != nil {
					return err
				}
			}
			request.Outcome = enumOf[flotillav1.AuditOutcome](outcome, flotillav1.AuditOutcome_value, "AUDIT_OUTCOME_")
			return a.showAudit(ctx, c, request, most)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&since, "since", "", "only entries from this time on: an age such as 36h or 7d, a date, or an RFC 3339 time")
	flags.StringVar(&until, "until", "", "only entries up to this time, written as for --since")
	flags.StringVar(&request.User, "user", "", "only this user's entries")
	flags.StringVarP(&request.Namespace, "namespace", "n", "", "only the entries about this namespace")
	flags.StringVar(&request.Release, "release", "", "only the entries about releases of this name")
	flags.Var(&outcome, "outcome", "only the entries with this outcome: succeeded, failed, denied, accepted or unknown")
	flags.IntVar(&most, "max", 500, "the most entries to show; 0 for all")
	markTypedOnly(cmd.Flags(), "user", "namespace", "release")
	return cmd
}

func (a *app) showAudit(ctx context.Context, c *client.Client, request *flotillav1.ListAuditEntriesRequest, most int) error {
	limit := 0
	if most > 0 {
		limit = most + 1
		request.PageSize = int32(min(limit, int(request.GetPageSize())))
	}
	entries, err := collect(c.ListAuditEntries(ctx, request), limit)
	if err != nil {
		return err
	}
	if most > 0 && len(entries) > most {
		entries = entries[:most]
		defer a.tell("There are older entries: raise --max, or set it to 0.")
	}
	return a.printer().AuditEntries(entries)
}

// parseMoment returns nil for no text. A date is its local midnight.
func parseMoment(flag, text string) (*timestamppb.Timestamp, error) {
	if text == "" {
		return nil, nil
	}
	if age := lifetime(0); age.Set(text) == nil {
		return timestamppb.New(time.Now().Add(-time.Duration(age))), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return timestamppb.New(at), nil
		}
	}
	return nil, fmt.Errorf("--%s %q: use an age such as 36h or 7d, a date such as 2026-03-01, or a time such as 2026-03-01T09:30:00Z", flag, text)
}
