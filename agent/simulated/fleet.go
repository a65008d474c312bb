package simulated

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/flotilla-sh/flotilla/agent/internal/identity"
	"github.com/flotilla-sh/flotilla/agent/internal/retry"
	"github.com/flotilla-sh/flotilla/agent/internal/session"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

// Fleet is a simulated agent for each of some join tokens.
type Fleet struct {
	agents   []*session.Client
	clusters []*cluster
	contents contents
}

// New returns a Fleet whose agents take turns at gRPC and NATS, and at three
// versions of Kubernetes.
func New(tokens []string, log hclog.Logger) (*Fleet, error) {
	f := &Fleet{}
	transports := []string{session.GRPC, session.NATS}
	versions := []*modulev1.Capabilities{capabilities("35"), capabilities("36"), capabilities("37")}
	for i, text := range tokens {
		token, err := jointoken.Parse(text)
		if err != nil {
			return nil, err
		}
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		c := &cluster{capabilities: versions[i%len(versions)], contents: &f.contents, releases: map[types.NamespacedName]*release{}, watches: map[*watch]bool{}}
		agent, err := session.New(session.Options{
			Identity: &identity.Identity{Token: token, Key: key}, Transport: transports[i%len(transports)], Log: log.With("cluster", token.GetCluster()),
			// The agent's defaults.
			Backoff:           retry.Backoff{Min: 250 * time.Millisecond, Max: 5 * time.Second},
			KubernetesVersion: func(context.Context) string { return c.capabilities.GetVersion() },
		})
		if err != nil {
			return nil, err
		}
		f.agents, f.clusters = append(f.agents, agent), append(f.clusters, c)
	}
	return f, nil
}

// Run returns nil once ctx has ended, or else the server's refusal of an agent.
func (f *Fleet) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, agent := range f.agents {
		group.Go(func() error { return agent.Renew(ctx) })
		group.Go(func() error { return agent.Serve(ctx, f.clusters[i]) })
	}
	return group.Wait()
}

// capabilities has the kinds that client-go knows, so that it is of a real one's size.
func capabilities(minor string) *modulev1.Capabilities {
	c := &modulev1.Capabilities{Version: "v1." + minor + ".0", Major: "1", Minor: minor}
	global := []string{"Namespace", "Node", "PersistentVolume", "StorageClass", "PriorityClass", "IngressClass", "ClusterRole", "ClusterRoleBinding"}
	for kind, shape := range scheme.Scheme.AllKnownTypes() {
		if _, isObject := shape.FieldByName("ObjectMeta"); !isObject || strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta") {
			continue
		}
		c.Kinds = append(c.Kinds, &modulev1.Kind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Namespaced: !slices.Contains(global, kind.Kind)})
		c.ApiVersions = append(c.ApiVersions, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
	}
	c.ApiVersions = slices.Compact(slices.Sorted(slices.Values(c.GetApiVersions())))
	c.Digest = digest.Of(fmt.Append(nil, c.GetVersion(), c.GetApiVersions()))
	return c
}
