package installer

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Found is where an installation is.
type Found struct {
	Namespace string
	// Cluster is empty for a server. A name of over 38 characters is shortened,
	// as in the name of its agent's release.
	Cluster string
}

// release returns the installation's chart and release.
func (f Found) release() (string, *flotillav1.ReleaseRef) {
	if f.Cluster == "" {
		return bundled.Server, &flotillav1.ReleaseRef{Namespace: f.Namespace, Name: bundled.Server}
	}
	return bundled.Agent, &flotillav1.ReleaseRef{Cluster: f.Cluster, Namespace: f.Namespace, Name: bundled.AgentRelease(f.Cluster)}
}

// Find lists the installations in a namespace or, given "", in a whole cluster.
func Find(ctx context.Context, config *rest.Config, namespace string) ([]Found, error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return find(ctx, client, namespace)
}

func find(ctx context.Context, client metadata.Interface, namespace string) (all []Found, err error) {
	options := metav1.ListOptions{LabelSelector: "owner=helm,status in (deployed,failed)"}
	records, err := client.Resource(kind{resource: "secrets"}.at()).Namespace(namespace).List(ctx, options)
	if err != nil {
		return nil, failure(err, "looking for installations")
	}
	for _, record := range records.Items {
		found := Found{Namespace: record.Namespace}
		if cluster, isAgent := strings.CutPrefix(record.Labels["name"], bundled.Agent+"-"); isAgent {
			found.Cluster = cluster
		} else if record.Labels["name"] != bundled.Server {
			continue
		}
		if !slices.Contains(all, found) {
			all = append(all, found)
		}
	}
	return all, nil
}
