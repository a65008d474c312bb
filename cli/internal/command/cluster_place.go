package command

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/cli/internal/private"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// newAgentNamespace is where an agent goes without -n. One that is confined to
// namespaces can read every Secret in its own, so it shares that with nothing.
func newAgentNamespace(cluster string, values map[string]any) string {
	if served, _, _ := unstructured.NestedSlice(values, "namespaces"); len(served) > 0 {
		return bundled.AgentRelease(cluster)
	}
	return bundled.Namespace
}

// place is where this user has installed a cluster's agent. It is kept here, as
// a kube context means nothing to the server or to other users.
type place struct {
	Kubeconfig  string `json:"kubeconfig,omitempty"`
	KubeContext string `json:"kubeContext"`
	// Host shows whether the context still means the same cluster.
	Host      string `json:"host"`
	Namespace string `json:"namespace"`
}

// placeFile is "" without a home or a cluster. The time tells apart clusters of one name,
// whether of several servers or added again by someone else.
func placeFile(cluster *flotillav1.Cluster) string {
	if configDir() == "" || cluster == nil {
		return ""
	}
	return filepath.Join(configDir(), "agents", fmt.Sprintf("%s.%d.json", filepath.Base(cluster.GetName()), cluster.GetCreated().AsTime().UnixNano()))
}

// rememberPlace only warns, as --kube-context does the same without it.
func (a *app) rememberPlace(ctx context.Context, cluster *flotillav1.Cluster, p place) {
	file := placeFile(cluster)
	text, err := json.Marshal(p)
	if err == nil && file != "" {
		err = private.Locked(ctx, filepath.Join(filepath.Dir(file), "all"), func() error { return private.Write(file, text) })
	}
	if err != nil {
		a.warn(fmt.Sprintf("flotilla cluster remove will need --kube-context, as this one could not be noted: %s", err))
	}
}

// recallPlace takes a damaged note for none.
func recallPlace(cluster *flotillav1.Cluster) (p place, found bool) {
	text, err := os.ReadFile(placeFile(cluster))
	found = err == nil && json.Unmarshal(text, &p) == nil && p.KubeContext != "" && p.Namespace != ""
	return p, found
}

// forgetPlace can do no harm by failing: no later cluster has the same file.
func forgetPlace(cluster *flotillav1.Cluster) { _ = os.Remove(placeFile(cluster)) }

func (p place) load() (*rest.Config, error) {
	config, err := (&kubeTarget{files: p.Kubeconfig, context: p.KubeContext}).load()
	if err == nil && config.Host != p.Host {
		return nil, fmt.Errorf("that context now leads to %s, and no longer to %s", config.Host, p.Host)
	}
	return config, err
}

// agentNamespace returns -n, or else where a cluster's agent is installed, or else "".
func (a *app) agentNamespace(ctx context.Context, config *rest.Config, cluster string) (namespace string, _ error) {
	if a.typed["namespace"] {
		return a.namespace, nil
	}
	all, err := a.installations(ctx, config, bundled.AgentRelease(cluster))
	for _, found := range all {
		if found.Cluster == "" || bundled.AgentRelease(found.Cluster) != bundled.AgentRelease(cluster) {
			continue
		}
		if namespace != "" {
			return "", fmt.Errorf("cluster %s has agents in namespaces %s and %s: choose one with -n", cluster, namespace, found.Namespace)
		}
		namespace = found.Namespace
	}
	return namespace, err
}

// registered returns nil for a cluster that the server doesn't show.
func (a *app) registered(ctx context.Context, name string) *flotillav1.Cluster {
	c, err := a.connect()
	if err != nil {
		return nil
	}
	found, _ := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: name})
	return found.GetCluster()
}
