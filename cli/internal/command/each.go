package command

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// job is what a command does on each cluster.
type job struct {
	// release is the release's name.
	release string
	// submit is nil if the job changes nothing.
	submit *submitFlags
	// verbose says that a change prints more than its line in the summary can
	// hold, and notes that the chart's notes are wanted.
	verbose, notes bool
	// key holds each cluster's value in JSON, if that is not an object of ours.
	key string
	// run does the work as if there were no other cluster. Several calls may be
	// under way at once, each with an app of its own.
	run func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error
}

func (j job) on(ctx context.Context, a *app, c *client.Client, cluster string) error {
	release := &flotillav1.ReleaseRef{Cluster: cluster, Namespace: a.namespace, Name: j.release}
	return elsewhere(ctx, c, release, j.run(ctx, a, c, release))
}

// onClusters marks a command as one that runs a job.
func (a *app) onClusters(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().UintVar(&a.parallel, "parallel", 16, "how many clusters to work on at once, 0 for all")
	return cmd
}

// onEach runs a job on the clusters that the flags choose.
func (a *app) onEach(ctx context.Context, j job) error {
	t, err := a.releaseTargets(ctx)
	if err != nil {
		return err
	}
	return a.runJob(ctx, t, j)
}

func (a *app) runJob(ctx context.Context, t targets, j job) error {
	if !t.several {
		return j.on(ctx, a, t.client, t.clusters[0])
	}
	if j.submit != nil {
		// With one key for all clusters, the whole command can be repeated safely.
		j.submit.key = cmp.Or(j.submit.key, rand.Text())
		var stop func()
		ctx, stop = interruptible(ctx)
		defer stop()
	}

	// A terminal belongs to the progress until that is over.
	var held bytes.Buffer
	printer := a.printer()
	if printer.Terminal {
		printer.Out = &held
	}
	onlySummary := j.submit != nil && a.format == view.Table && !j.verbose
	output := printer.Results(j.key)
	var results []view.Result
	var printErr error
	a.takeTurns(ctx, t, j, func(result view.Result, printed []byte) {
		results = append(results, result)
		if printErr == nil && !onlySummary {
			printErr = output.Add(result, printed)
		}
	})
	printErr = cmp.Or(printErr, output.Close())
	_, err := held.WriteTo(a.stdout)
	printErr = cmp.Or(printErr, err)

	summary := a.printer()
	if !onlySummary {
		summary.Out, summary.Color = a.stderr, a.colored(a.stderr)
	} else if j.notes {
		printErr = cmp.Or(printErr, summary.SharedNotes(results))
	}
	printErr = cmp.Or(printErr, summary.Summary(results))
	return cmp.Or(a.verdict(results, j, ctx.Err() != nil), printErr)
}

// takeTurns runs the job on each cluster, --parallel at a time, and passes on
// the results in the clusters' order.
func (a *app) takeTurns(ctx context.Context, t targets, j job, each func(view.Result, []byte)) {
	shared := &round{job: j, client: t.client, board: view.NewBoard(a.progressOptions(), t.clusters)}
	defer shared.board.Close()
	ended := make([]chan *turn, len(t.clusters))
	for i := range ended {
		ended[i] = make(chan *turn, 1)
	}
	var reporter, workers errgroup.Group
	reporter.Go(func() error {
		for _, next := range ended {
			turn := <-next
			each(turn.result, turn.output.Bytes())
		}
		return nil
	})
	if a.parallel > 0 {
		workers.SetLimit(int(min(a.parallel, uint(len(t.clusters)))))
	}
	for i, cluster := range t.clusters {
		workers.Go(func() error {
			ended[i] <- shared.take(ctx, *a, cluster)
			return nil
		})
	}
	_, _ = workers.Wait(), reporter.Wait()
}

// verdict says what is left to do, and returns the error that gives the exit status.
func (a *app) verdict(results []view.Result, j job, interrupted bool) error {
	with := func(verdicts ...view.Verdict) (clusters []string) {
		for _, r := range results {
			if slices.Contains(verdicts, r.Verdict) {
				clusters = append(clusters, r.Cluster)
			}
		}
		return clusters
	}
	notBegun := with(view.NotBegun)
	if going := with(view.Accepted, view.Deferred, view.Incomplete); len(going) > 0 {
		a.tell("Operations go on without the CLI on: %s\n  To list them:  flotilla operation list --unfinished\n"+
			"  To follow one: flotilla operation watch ID\n  To stop one:   flotilla operation cancel ID", some(going))
	}
	if len(notBegun) > 0 {
		a.tell("Not begun, and left as they were: %s", some(notBegun))
	}
	if j.submit != nil && len(with(view.Incomplete, view.NotBegun)) > 0 {
		a.tell("To go on, repeat the command with --idempotency-key %s, which joins what has begun.", j.submit.key)
		if interrupted {
			a.tell("For work that must outlive the CLI, use flotilla plan and flotilla apply: the server runs those.")
		}
	}

	switch failed := with(view.Failed); {
	case len(failed) > 0:
		return fmt.Errorf("failed on %s (%s)", some(failed), view.Tally(results))
	case len(with(view.Deferred, view.Incomplete, view.NotBegun)) == 0:
		a.tell("Done: %s.", view.Tally(results))
		return nil
	case interrupted:
		return incomplete("Interrupted: " + view.Tally(results) + ".")
	default:
		return incomplete("Incomplete: " + view.Tally(results) + ".")
	}
}
