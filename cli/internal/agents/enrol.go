package agents

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/pkg/client"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Rehearse finds bad settings before a token is issued, and reports whether the
// agent is installed.
func Rehearse(ctx context.Context, cluster *rest.Config, name string, options installer.Options) (installed bool, err error) {
	options.JoinToken, err = jointoken.Format(&agentv1.JoinToken{
		Cluster: name, GrpcAddress: "localhost:1", Authority: jointoken.Fingerprint(nil), Secret: make([]byte, jointoken.SecretSize),
	})
	if err != nil {
		return false, err
	}
	agent, err := installer.Agent(cluster, name, options)
	if err != nil {
		return false, err
	}
	if _, err := agent.Manifests(ctx); err != nil || cluster == nil {
		return false, err
	}
	return agent.IsDeployed(ctx)
}

// Register returns a join token, or "" if the installed agent has joined. A
// cluster that no agent ever joined is left from an attempt that failed.
func Register(ctx context.Context, c *client.Client, request *flotillav1.AddClusterRequest, installed bool) (string, error) {
	added, exists := c.Clusters().AddCluster(ctx, request)
	if !problem.Is(exists, problem.Exists) {
		return added.GetJoinToken(), exists
	}
	found, err := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: request.GetName()})
	switch {
	case err != nil:
		return "", err
	case found.GetCluster().GetState() == flotillav1.ClusterState_CLUSTER_STATE_PENDING:
		request.Reissue = true
		added, err = c.Clusters().AddCluster(ctx, request)
		return added.GetJoinToken(), err
	case !installed:
		return "", fmt.Errorf("%w, which shuts out the agent that it has", exists)
	case len(request.GetLabels()) > 0:
		_, err = c.Clusters().LabelCluster(ctx, &flotillav1.LabelClusterRequest{Name: request.GetName(), Set: request.GetLabels()})
	}
	return "", err
}
