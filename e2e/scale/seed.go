package scale

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// seeders is how many requests are under way while the fleet is filled.
const seeders = 64

// seed starts the server and the agents, and installs every release.
func (r *run) seed(ctx context.Context) error {
	if err := r.start(ctx); err != nil {
		return err
	}
	empty, err := r.gauge(ctx)
	if err != nil {
		return err
	}
	if _, err := r.measure(ctx, "add and enrol the agents", r.enrol); err != nil {
		return err
	}
	enrolled, err := r.gauge(ctx)
	if err != nil {
		return err
	}
	installed, err := r.measure(ctx, fmt.Sprintf("install %d releases", r.total()), r.install)
	if err != nil {
		return err
	}
	full, err := r.gauge(ctx)
	if err != nil {
		return err
	}
	r.noteSize("resident memory, without agents", empty.resident, 1<<20, "MiB")
	r.noteSize("resident memory, for each agent without releases", (enrolled.resident-empty.resident)/float64(r.Agents), 1<<10, "KiB")
	r.noteSize("store, for each cluster", (enrolled.stored-empty.stored)/float64(r.Agents), 1<<10, "KiB")
	r.noteSize("store, for each release with its operation and audit entries", (full.stored-enrolled.stored)/float64(r.total()), 1<<10, "KiB")
	r.noteCost("each install", installed.usage, float64(r.total()))
	return r.verify(ctx, "app.kubernetes.io/instance", r.total())
}

func (r *run) total() int { return r.Agents * r.Releases }

func (r *run) start(ctx context.Context) (err error) {
	if slices.Contains(r.Stores, Postgres) {
		// The test bed's own settings give up durability for speed.
		if r.postgres, err = testbed.StartPostgres(ctx, "fsync=on", "shared_buffers=128MB"); err != nil {
			return err
		}
		if r.database, err = r.postgres.NewDatabase(ctx); err != nil {
			return err
		}
	}
	if r.fleet, err = fleet.Start(ctx, fleet.Options{Dir: r.Dir, ServerArgs: r.serverArgs()}); err != nil {
		return err
	}
	r.memory.follow(r.fleet.Server.PID())
	text, err := os.ReadFile(fleet.AdminConfig(r.Dir))
	if err != nil {
		return err
	}
	var config client.Config
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	r.client, err = client.New(config)
	return err
}

// each calls f for 0 to n-1, several at a time, until one fails.
func each(ctx context.Context, n int, f func(context.Context, int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(seeders)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return f(running, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (r *run) enrol(ctx context.Context) error {
	tokens := make([]string, r.Agents)
	err := each(ctx, r.Agents, func(ctx context.Context, i int) error {
		added, err := r.client.Clusters().AddCluster(ctx, &flotillav1.AddClusterRequest{Name: site(i).name(), Labels: site(i).labels()})
		tokens[i] = added.GetJoinToken()
		return err
	})
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.path("tokens"), []byte(strings.Join(tokens, "\n")), 0o600); err != nil {
		return err
	}
	program, err := testbed.BuildSimulator(ctx)
	if err != nil {
		return err
	}
	command := testbed.Command{Path: program, Args: []string{"-tokens", r.path("tokens"), "-probe-listen", r.simulatorAddr}, Log: r.path("simulator.log")}
	if r.simulator, err = command.Start(); err != nil {
		return err
	}
	return r.awaitAgents(ctx)
}

func (r *run) install(ctx context.Context) error {
	root, err := testbed.Root()
	if err != nil {
		return err
	}
	archive, err := pack(filepath.Join(root, "examples", "charts", "storefront"))
	if err != nil {
		return err
	}
	r.chart = r.path("storefront.tgz")
	if err := os.WriteFile(r.chart, archive, 0o600); err != nil {
		return err
	}
	digest, err := r.client.Upload(ctx, archive)
	if err != nil {
		return err
	}
	return each(ctx, r.total(), func(ctx context.Context, i int) error {
		s := site(i % r.Agents)
		values, err := json.Marshal(s.values())
		if err != nil {
			return err
		}
		install := &flotillav1.InstallReleaseRequest{Release: s.release(i / r.Agents), Chart: &flotillav1.ChartInput{Digest: digest, Values: values}}
		done, err := r.client.Submit(ctx, &flotillav1.Change{Request: &flotillav1.Change_Install{Install: install}}, client.WatchOptions{})
		if err == nil && done.GetState() != flotillav1.OperationState_OPERATION_STATE_SUCCEEDED {
			err = fmt.Errorf("installing %v: %s", install.GetRelease(), done.GetProblem().GetMessage())
		}
		return err
	})
}
