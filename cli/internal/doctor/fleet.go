package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/flotilla-sh/flotilla/internal/version"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func cliVersion(cli, server string) Finding {
	if cli == server {
		return fine("version", "the CLI and the server are %s", cli)
	}
	remedy := "install the CLI of version " + server
	if newer(cli, server) {
		remedy = "upgrade the server; in a cluster, run flotilla init --upgrade"
	}
	return Finding{"version", severity(cli, server), fmt.Sprintf("the CLI is %s, and the server is %s", cli, server), remedy}
}

// agentVersions has a finding for each version that is not the server's.
func agentVersions(clusters []*flotillav1.Cluster, server string) (findings []Finding) {
	unlike := map[string][]string{}
	for _, cluster := range clusters {
		if agent := cluster.GetAgentVersion(); agent != "" && agent != server && cluster.GetTransport() != flotillav1.Transport_TRANSPORT_LOCAL {
			unlike[agent] = append(unlike[agent], cluster.GetName())
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(unlike)) {
		f := Finding{"version", severity(agent, server), fmt.Sprintf("the server is %s, and the agent is %s in %s", server, agent, some(unlike[agent])), "run flotilla cluster upgrade"}
		if newer(agent, server) {
			f.Remedy = "upgrade the server; in a cluster, run flotilla init --upgrade"
		} else if f.Failed() {
			f.Remedy = "the server refuses such agents: run flotilla cluster upgrade --kube-context CONTEXT for each"
		}
		findings = append(findings, f)
	}
	return findings
}

func severity(peer, server string) Status {
	if version.CheckSkew(peer, server) != nil {
		return Failure
	}
	return Warning
}

func newer(a, b string) bool {
	first, errA := semver.NewVersion(a)
	second, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && first.GreaterThan(second)
}

// presence only warns, as a fleet at the edge always has clusters that are away.
func presence(clusters []*flotillav1.Cluster) []Finding {
	states := map[flotillav1.ClusterState][]string{}
	for _, cluster := range clusters {
		states[cluster.GetState()] = append(states[cluster.GetState()], cluster.GetName())
	}
	findings := []Finding{fine("clusters", "%d of %d online", len(states[flotillav1.ClusterState_CLUSTER_STATE_ONLINE]), len(clusters))}
	if names := states[flotillav1.ClusterState_CLUSTER_STATE_OFFLINE]; len(names) > 0 {
		findings = append(findings, Finding{"clusters", Warning, "offline: " + some(names),
			"run flotilla doctor --kube-context CONTEXT for each, or read its agent's log"})
	}
	if names := states[flotillav1.ClusterState_CLUSTER_STATE_PENDING]; len(names) > 0 {
		findings = append(findings, Finding{"clusters", Warning, "no agent has joined: " + some(names),
			"run flotilla cluster add NAME --kube-context CONTEXT, or flotilla cluster remove NAME"})
	}
	return findings
}

func some(names []string) string {
	const most = 10
	if more := len(names) - most; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), more)
	}
	return strings.Join(names, ", ")
}
