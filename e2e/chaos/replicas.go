package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// outpost is a cluster of the replicated rig. All are on one control plane.
type outpost struct {
	name string
	path fleet.Path
	// canary is set for the first wave. The second begins only after the faults.
	canary bool
}

func outposts() [verbCount]outpost {
	return [...]outpost{
		{"edge-1", fleet.NATS, true}, {"edge-3", fleet.GRPC, true}, {"hub", fleet.Local, true},
		{"edge-2", fleet.NATS, false}, {"edge-4", fleet.GRPC, false},
	}
}

// replicated is a rig whose server is three replicas, with production's timings,
// and whose releases are each in a cluster of their own.
type replicated struct {
	*rig
	*fleet.Replicas
}

// RunReplicas plays rounds in each of which a rollout loses a replica, a NATS
// server and PostgreSQL. The first kills all three while hooks are running; the
// seed chooses the ways, order and moments of the others. It stops at a round
// that breaks a promise, and then keeps the logs. Lanes and Faults don't apply.
func RunReplicas(ctx context.Context, options Options, rounds int) (report Report, err error) {
	report = Report{Seed: options.Seed, replicated: true}
	dir, err := os.MkdirTemp("", "flotilla-chaos-")
	if err != nil {
		return report, err
	}
	defer func() { keepLogs(ctx, options, dir, err != nil || len(report.Failed()) > 0) }()
	site, err := startSite(ctx, filepath.Join(dir, "cluster"))
	if err != nil {
		return report, err
	}
	defer site.stop()
	r := &replicated{rig: &rig{site: site, name: "replicas", dir: dir}}
	defer r.stop()
	if err := r.start(ctx); err != nil {
		return report, fmt.Errorf("start the replicas, before any fault: %w", err)
	}
	if err := r.roll(ctx, &play{rig: r.rig, result: &Result{}}, nil); err != nil {
		return report, fmt.Errorf("the first rollout, before any fault: %w", err)
	}

	for number := 1; number <= rounds && len(report.Failed()) == 0; number++ {
		if options.Round != 0 && number != options.Round {
			continue
		}
		result := Result{Round: number, Carrier: "both", Defaults: true, Rig: r.name}
		p := &play{rig: r.rig, result: &result, random: rand.New(rand.NewPCG(options.Seed, uint64(number)))}
		result.Err = r.roll(ctx, p, newStorm(p, number))
		if ctx.Err() != nil {
			return report, context.Cause(ctx)
		}
		for _, hold := range result.Held {
			report.noteStep(hold.Step)
		}
		report.Results = append(report.Results, result)
		fmt.Fprintln(options.Progress, result)
	}
	return report, nil
}

func (r *replicated) start(ctx context.Context) (err error) {
	r.Replicas, err = fleet.StartReplicas(ctx, fleet.Options{Dir: r.dir, ServerArgs: []string{
		"--local-cluster", "hub", "--kubeconfig", r.Kubeconfig, "--history-max", "0",
	}})
	if err != nil {
		return err
	}
	r.closers = append(r.closers, r.Stop)
	if _, err := r.connect(); err != nil {
		return err
	}
	for i, o := range outposts() {
		namespace := "app-" + o.name
		if _, err := r.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{}); err != nil {
			return err
		}
		r.releases[i] = &release{
			ref: &flotillav1.ReleaseRef{Cluster: o.name, Namespace: namespace, Name: "app"}, dir: filepath.Join(r.dir, namespace),
			hookRuns: map[string]int{}, operations: map[string]bool{},
		}
		if err := r.addOutpost(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

func (r *replicated) addOutpost(ctx context.Context, o outpost) error {
	if o.path != fleet.Local {
		token, err := r.AddCluster(ctx, o.name)
		if err != nil {
			return err
		}
		args := []string{"--join", token, "--transport", string(o.path), "--kubeconfig", r.Kubeconfig, "--namespace", o.name}
		if o.path == fleet.NATS {
			args = slices.Concat(args, fleet.NATSLogin(o.name))
		}
		agent := r.Agent(o.name, args...)
		r.closers = append(r.closers, func() { agent.Kill() })
		if err := agent.Launch(); err != nil {
			return err
		}
	}
	_, err := r.CLI.Run(ctx, "cluster", "label", o.name, fmt.Sprint("canary=", o.canary))
	return err
}

// holder waits until a cluster is online, and returns the replica that holds it.
func (r *replicated) holder(ctx context.Context, cluster string) (index int, err error) {
	err = until(ctx, func(ctx context.Context) error {
		response, err := r.observer.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: cluster})
		if index = r.Index(response.GetCluster().GetReplica()); err == nil && index < 0 {
			return fmt.Errorf("%w: no replica holds %v", errStuck, response.GetCluster())
		}
		return err
	})
	return index, err
}
