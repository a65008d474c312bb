// Package doctor finds what is wrong with a Flotilla installation, and says how
// to mend it. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/flotilla-sh/flotilla/internal/version"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// patience bounds each group of checks.
const patience = 30 * time.Second

// Status says how much a finding matters.
type Status string

// A warning is about what still works.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failure"
)

// Finding is the outcome of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Remedy is set unless the status is OK.
	Remedy string `json:"remedy,omitempty"`
}

// Failed reports whether something doesn't work.
func (f Finding) Failed() bool { return f.Status == Failure }

func fine(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// Misconfigured returns the findings for a CLI that can't even try to connect.
func Misconfigured(err error) []Finding {
	return []Finding{{"config", Failure, err.Error(), "mend that, or write a config with flotilla init, flotilla login or flotilla context set"}}
}

// Server examines the server that c, made from config, leads to, and its clusters.
func Server(ctx context.Context, c *client.Client, config client.Config) []Finding {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	now := time.Now()
	findings := append([]Finding{fine("config", "the server is %s", config.Server)}, ownCertificates(config, now)...)

	server, err := c.Releases().GetVersion(ctx, &flotillav1.GetVersionRequest{})
	answers := fine("connection", "the server answers")
	switch {
	case problem.Is(err, problem.Unauthenticated), problem.Is(err, problem.PermissionDenied):
		return append(findings, answers, Finding{"credential", Failure, err.Error(),
			"run flotilla login, or get a token or a role from an administrator; flotilla init writes the administrator's config again"})
	case err != nil:
		return append(findings, Finding{"connection", Failure, err.Error(),
			"check the address, the authority and the network; for a server in a cluster, run flotilla doctor --kube-context CONTEXT, or flotilla init to install it"})
	}
	findings = append(findings, answers)
	// An older server has neither of these calls, which its version's finding covers.
	if me, err := c.Identity().WhoAmI(ctx, &flotillav1.WhoAmIRequest{}); err == nil {
		findings = append(findings, credential(me, now))
	}
	if listed, err := c.Identity().ListCertificates(ctx, &flotillav1.ListCertificatesRequest{}); err == nil {
		findings = append(findings, serverCertificates(listed.GetCertificates(), now)...)
	} else if problem.Is(err, problem.PermissionDenied) {
		findings = append(findings, Finding{"certificate", Warning, "you may not see the server's certificates", "have an administrator run flotilla doctor"})
	}
	findings = append(findings, cliVersion(version.String(), server.GetVersion()))

	var clusters []*flotillav1.Cluster
	for cluster, err := range c.ListClusters(ctx, &flotillav1.ListClustersRequest{}) {
		if err != nil {
			return append(findings, Finding{"clusters", Failure, err.Error(), "see the server's log, or ask an administrator for a role"})
		}
		clusters = append(clusters, cluster)
	}
	return append(append(findings, agentVersions(clusters, server.GetVersion())...), presence(clusters)...)
}
