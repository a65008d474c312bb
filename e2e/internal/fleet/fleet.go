// Package fleet runs all of Flotilla on loopback, as a user would: control
// planes, a server and agents are real processes, set up through the built CLI.
// Any of them can be killed, paused and started again.
package fleet

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Path is the way by which the server reaches a cluster.
type Path string

// The paths. The first two are values of the agent's --transport.
const (
	GRPC  Path = "grpc"
	NATS  Path = "nats"
	Local Path = "local"
)

// Paths returns every path.
func Paths() []Path { return []Path{GRPC, NATS, Local} }

// ClusterName is the name of a fleet's cluster on this path.
func (p Path) ClusterName() string {
	if p == Local {
		return "local"
	}
	return "via-" + string(p)
}

// Options describes a fleet.
type Options struct {
	// Dir holds all state, and a log per process. The caller removes it.
	Dir string
	// Paths has one entry per cluster, none twice.
	Paths []Path
	// ControlPlane applies to every cluster; its Dir is set here.
	ControlPlane testbed.Options
	// ServerArgs and AgentArgs are added to those that make the fleet work.
	ServerArgs, AgentArgs []string
}

// Fleet is a running server with its clusters.
type Fleet struct {
	// CLI is flotilla, with the administrator's config.
	CLI      Program
	Server   *Server
	Clusters []*Cluster

	options     Options
	agentBinary string
}

// Cluster is a control plane that the server knows by Name.
type Cluster struct {
	*testbed.Cluster
	Name string
	Path Path
	// Agent is nil on the local path.
	Agent *Daemon
	// JoinToken is the token that Agent has redeemed.
	JoinToken string

	dir string
}

// Start returns once every cluster is online. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Fleet, error) {
	if options.ControlPlane.Audit {
		// Whoever counts requests wants none that come by the clock.
		quiet := []string{"--drift-interval=0"}
		options.ServerArgs, options.AgentArgs = slices.Concat(quiet, options.ServerArgs), slices.Concat(quiet, options.AgentArgs)
	}
	f := &Fleet{options: options}
	if err := f.start(ctx); err != nil {
		f.Stop()
		return nil, err
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context) (err error) {
	if f.CLI, err = CLI(ctx, f.options.Dir); err != nil {
		return err
	}
	if f.agentBinary, err = testbed.Build(ctx, "flotilla-agent"); err != nil {
		return err
	}
	if err := f.startControlPlanes(ctx); err != nil {
		return err
	}

	args := f.options.ServerArgs
	if local := f.Cluster(Local); local != nil {
		args = append([]string{"--local-cluster", local.Name, "--kubeconfig", local.Kubeconfig}, args...)
	}
	if f.Server, err = startServer(ctx, f.options.Dir, args); err != nil {
		return err
	}
	for _, c := range f.Clusters {
		if c.Path == Local {
			continue
		}
		if c.JoinToken, err = f.AddCluster(ctx, c.Name); err != nil {
			return err
		}
		c.Agent = f.Agent(c.Name, "--join", c.JoinToken, "--transport", string(c.Path), "--kubeconfig", c.Kubeconfig)
		if err := c.Agent.Launch(); err != nil {
			return err
		}
	}
	return f.AwaitOnline(ctx)
}

func (f *Fleet) startControlPlanes(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, path := range f.options.Paths {
		c := &Cluster{Name: path.ClusterName(), Path: path, dir: filepath.Join(f.options.Dir, path.ClusterName())}
		f.Clusters = append(f.Clusters, c)
		group.Go(func() (err error) {
			options := f.options.ControlPlane
			options.Dir = c.dir
			c.Cluster, err = testbed.Start(ctx, options)
			return err
		})
	}
	return group.Wait()
}

// Stop kills every process that Start started.
func (f *Fleet) Stop() {
	if f.Server != nil {
		f.Server.Kill()
	}
	for _, c := range f.Clusters {
		if c.Agent != nil {
			c.Agent.Kill()
		}
		if c.Cluster != nil {
			c.Stop()
		}
	}
}

// Cluster returns the cluster on a path, or nil.
func (f *Fleet) Cluster(path Path) *Cluster {
	if i := slices.IndexFunc(f.Clusters, func(c *Cluster) bool { return c.Path == path }); i >= 0 {
		return f.Clusters[i]
	}
	return nil
}

// AddCluster registers a name and returns its join token.
func (f *Fleet) AddCluster(ctx context.Context, name string) (string, error) {
	var added struct{ JoinToken string }
	err := f.CLI.JSON(ctx, &added, "cluster", "add", name)
	return added.JoinToken, err
}

// Agent returns an agent that is not yet started, and is the caller's to kill.
// The name is that of its log.
func (f *Fleet) Agent(name string, args ...string) *Daemon {
	return newDaemon(f.agentBinary, filepath.Join(f.options.Dir, "agent-"+name+".log"), slices.Concat(args, f.options.AgentArgs))
}

// AwaitOnline waits until every one of Clusters is online.
func (f *Fleet) AwaitOnline(ctx context.Context) error {
	for _, c := range f.Clusters {
		process := f.Server.Process
		if c.Agent != nil {
			process = c.Agent.Process
		}
		if err := process.Await(ctx, f.inState(c.Name, "online")); err != nil {
			return err
		}
	}
	return nil
}

// AwaitState waits until `cluster list` shows a cluster in a state.
func (f *Fleet) AwaitState(ctx context.Context, name, state string) error {
	return f.Server.Await(ctx, f.inState(name, state))
}

func (f *Fleet) inState(name, state string) func(context.Context) error {
	return func(ctx context.Context) error {
		var clusters []struct{ Name, State string }
		if err := f.CLI.JSON(ctx, &clusters, "cluster", "list"); err != nil {
			return err
		}
		if !slices.Contains(clusters, struct{ Name, State string }{name, state}) {
			return fmt.Errorf("cluster %s is not %s: %v", name, state, clusters)
		}
		return nil
	}
}
