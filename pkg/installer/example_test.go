package installer_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/installer"
)

// Install a server behind a load balancer, and an agent beside it.
func Example() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	cluster, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	check(err)

	server, err := installer.Server(cluster, installer.Options{Values: map[string]any{
		"image":   map[string]any{"repository": "registry.example.com/flotilla-server"},
		"service": map[string]any{"type": "LoadBalancer"},
	}})
	check(err)
	_, err = server.Ensure(ctx)
	check(err)
	check(server.Wait(ctx))

	admin, err := server.AdminConfig(ctx)
	check(err)
	flotilla, err := client.New(admin)
	check(err)
	defer flotilla.Close()
	added, err := flotilla.Clusters().AddCluster(ctx, &flotillav1.AddClusterRequest{Name: "hub"})
	check(err)

	agent, err := installer.Agent(cluster, "hub", installer.Options{JoinToken: added.GetJoinToken(), Values: map[string]any{
		"image": map[string]any{"repository": "registry.example.com/flotilla-agent"},
	}})
	check(err)
	_, err = agent.Ensure(ctx)
	check(err)
	check(agent.Wait(ctx))
}

func ExampleInstallation_Manifests() {
	agent, err := installer.Agent(nil, "shop", installer.Options{Namespace: "agents", Values: map[string]any{
		"namespaces": []string{"cart"},
		"join":       map[string]any{"existingSecret": "shop-token"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	objects, err := agent.Manifests(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, object := range objects {
		fmt.Printf("%s %s/%s\n", object.GetKind(), object.GetNamespace(), object.GetName())
	}
	// Output:
	// Namespace /agents
	// ServiceAccount agents/flotilla-agent-shop
	// Role agents/flotilla-agent-shop
	// Role cart/flotilla:agents:flotilla-agent-shop:releases
	// RoleBinding agents/flotilla-agent-shop
	// RoleBinding cart/flotilla:agents:flotilla-agent-shop:releases
	// Deployment agents/flotilla-agent-shop
	// Secret agents/sh.helm.release.v1.flotilla-agent-shop.v1
}
