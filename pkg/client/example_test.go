package client_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"

	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Connect with the admin.yaml that the server wrote, and list the clusters.
func Example() {
	text, err := os.ReadFile("admin.yaml")
	if err != nil {
		log.Panic(err)
	}
	var config client.Config
	if err := yaml.Unmarshal(text, &config); err != nil {
		log.Panic(err)
	}
	c, err := client.New(config)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	for cluster, err := range c.ListClusters(context.Background(), &flotillav1.ListClustersRequest{}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(cluster.GetName(), cluster.GetState())
	}
	// Output: edge-1 CLUSTER_STATE_ONLINE
}

// Install a chart that `helm package` made, and uninstall it.
func ExampleClient_Submit() {
	ctx, c := context.Background(), dial() // As in the package's example.
	defer c.Close()

	chart, err := os.ReadFile("storefront-1.0.0.tgz")
	if err != nil {
		log.Panic(err)
	}
	release := &flotillav1.ReleaseRef{Cluster: "edge-1", Namespace: "shop", Name: "web"}
	install := &flotillav1.InstallReleaseRequest{
		Release:         release,
		Chart:           &flotillav1.ChartInput{Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(chart)), Values: []byte(`{"replicas": 3}`)},
		CreateNamespace: true,
	}
	done, err := c.Submit(ctx, &flotillav1.Change{Request: &flotillav1.Change_Install{Install: install}}, client.WatchOptions{}, chart)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("revision", done.GetRevision().GetNumber(), done.GetRevision().GetStatus())

	uninstall := &flotillav1.UninstallReleaseRequest{Release: release}
	done, err = c.Submit(ctx, &flotillav1.Change{Request: &flotillav1.Change_Uninstall{Uninstall: uninstall}}, client.WatchOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(done.GetVerb(), done.GetState())
	// Output:
	// revision 1 STATUS_DEPLOYED
	// VERB_UNINSTALL OPERATION_STATE_SUCCEEDED
}

// Plan a release for a set of clusters, roll it out, and take it back.
func ExampleClient_CreatePlan() {
	ctx, c := context.Background(), dial() // As in the package's example.
	defer c.Close()

	chart, err := os.ReadFile("storefront-1.0.0.tgz")
	if err != nil {
		log.Panic(err)
	}
	plan, err := c.CreatePlan(ctx, &flotillav1.CreatePlanRequest{Releases: []*flotillav1.ReleaseSpec{{
		Targets: &flotillav1.Targets{Clusters: []string{"edge-1"}},
		Upgrade: &flotillav1.UpgradeReleaseRequest{
			Release:         &flotillav1.ReleaseRef{Namespace: "outlet", Name: "web"},
			Chart:           &flotillav1.ChartInput{Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(chart))},
			Install:         true,
			CreateNamespace: true,
		},
	}}}, chart)
	if err != nil {
		log.Panic(err)
	}
	for _, group := range plan.GetGroups() {
		fmt.Println(group.GetName(), group.GetVerb(), group.GetClusters())
	}

	// A rollout that fails is no error: its state says so.
	rollout, err := c.ApplyPlan(ctx, &flotillav1.ApplyPlanRequest{PlanId: plan.GetId()}, client.RolloutOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(rollout.GetState())

	rollout, err = c.UndoRollout(ctx, &flotillav1.UndoRolloutRequest{Id: rollout.GetId()}, client.RolloutOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(rollout.GetState())
	// Output:
	// web VERB_INSTALL [edge-1]
	// ROLLOUT_STATE_SUCCEEDED
	// ROLLOUT_STATE_UNDONE
}

// Tell errors apart by their reason.
func ExampleClient_Releases() {
	c := dial() // As in the package's example.
	defer c.Close()

	_, err := c.Releases().GetReleaseStatus(context.Background(), &flotillav1.GetReleaseStatusRequest{
		Release: &flotillav1.ReleaseRef{Cluster: "edge-1", Namespace: "shop", Name: "checkout"},
	})
	switch {
	case problem.Is(err, problem.ReleaseNotFound):
		fmt.Println("not installed")
	case err != nil:
		log.Panic(err)
	}
	// Output: not installed
}
