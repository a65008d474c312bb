package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// workload is a chart, and the KEY=VALUE that its upgrade changes.
type workload struct{ name, chart, change string }

// step is one timed command line, the same for both tools.
type step struct {
	name string
	args []string
}

func (w workload) steps() []step {
	const release = "bench"
	chart := append([]string{release, w.chart, "--no-hooks"}, fleet.ValuesArgs(w.chart)...)
	upgrade := step{"upgrade, no change", slices.Concat([]string{"upgrade"}, chart)}
	if w.change != "" {
		upgrade = step{"upgrade, one value", append(upgrade.args, "--set", w.change)}
	}
	return []step{
		{"install", slices.Concat([]string{"install"}, chart)},
		upgrade,
		{"uninstall", []string{"uninstall", release, "--no-hooks"}},
	}
}

const (
	helmIndex = iota
	flotillaIndex
	contenderCount
)

type contender struct {
	program fleet.Program
	// made tells its requests from the other's, as an agent is never quite idle.
	made func(testbed.Request) bool
}

type bench struct {
	cluster    *fleet.Cluster
	contenders [contenderCount]contender
}

func newBench(f *fleet.Fleet, cluster *fleet.Cluster) (*bench, error) {
	helm, err := cluster.Helm()
	byHelm := func(r testbed.Request) bool { return strings.HasPrefix(strings.ToLower(r.UserAgent), "helm") }
	return &bench{cluster: cluster, contenders: [contenderCount]contender{
		helmIndex:     {helm, byHelm},
		flotillaIndex: {f.CLI.With("--cluster", cluster.Name), func(r testbed.Request) bool { return !byHelm(r) }},
	}}, err
}

// measure returns a row per step. Round 0 isn't counted: it puts the chart's
// CRDs in place and fills both tools' caches. The tools take turns to go first.
func (b *bench) measure(ctx context.Context, w workload, runs int) ([]row, error) {
	steps := w.steps()
	rows := make([]row, len(steps))
	for round := range runs + 1 {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", w.name, round, runs)
		for turn := range contenderCount {
			who := (round + turn) % contenderCount
			namespace, err := b.cluster.Client.CoreV1().Namespaces().Create(ctx,
				&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}, metav1.CreateOptions{})
			if err != nil {
				return nil, err
			}
			for i, step := range steps {
				s, err := b.sample(ctx, b.contenders[who], slices.Concat(step.args, []string{"-n", namespace.Name}))
				if err != nil {
					return nil, err
				}
				if round > 0 {
					rows[i].chart, rows[i].work = w.name, step.name
					rows[i].samples[who] = append(rows[i].samples[who], s)
				}
			}
		}
	}
	return rows, nil
}

func (b *bench) sample(ctx context.Context, c contender, args []string) (sample, error) {
	mark, err := b.cluster.Mark()
	if err != nil {
		return sample{}, err
	}
	start := time.Now()
	if _, err := c.program.Run(ctx, args...); err != nil {
		return sample{}, err
	}
	took := time.Since(start)
	requests, err := b.cluster.Requests(mark, "")
	requests = slices.DeleteFunc(requests, func(r testbed.Request) bool { return !c.made(r) })
	return sample{took: took, requests: len(requests)}, err
}
