package doctor

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/pkg/installer"
)

const installation = "installation"

// Unexamined returns the findings for a kube context that can't be looked into.
func Unexamined(kubeContext string, err error) []Finding {
	return []Finding{{installation, Failure, fmt.Sprintf("kube context %s: %s", kubeContext, err), "check that kubectl works with it, or name the namespace with -n"}}
}

// Installations examines what was found in a kube context.
func Installations(ctx context.Context, cluster *rest.Config, kubeContext string, all []installer.Found) (findings []Finding) {
	if len(all) == 0 {
		return []Finding{{installation, Failure, fmt.Sprintf("kube context %s has neither the server nor an agent", kubeContext),
			fmt.Sprintf("run flotilla init --kube-context %s, or flotilla cluster add NAME --kube-context %[1]s", kubeContext)}}
	}
	for _, found := range all {
		findings = append(findings, examine(ctx, cluster, kubeContext, found)...)
	}
	return findings
}

func examine(ctx context.Context, cluster *rest.Config, kubeContext string, found installer.Found) (findings []Finding) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	options, command := installer.Options{Namespace: found.Namespace}, "flotilla init --upgrade"
	subject, err := installer.Server(cluster, options)
	if found.Cluster != "" {
		command = "flotilla cluster upgrade " + found.Cluster
		subject, err = installer.Agent(cluster, found.Cluster, options)
	}
	var status installer.Status
	if err == nil {
		status, err = subject.Status(ctx)
	}
	if err != nil {
		return []Finding{{installation, Failure, err.Error(), "repeat the command that installs it"}}
	}
	for _, fault := range status.Faults {
		findings = append(findings, Finding{installation, Failure, fmt.Sprintf("%s: %s", subject, fault),
			fmt.Sprintf("mend any cause that is named; %s --kube-context %s -n %s restores missing parts and takes other settings", command, kubeContext, found.Namespace)})
	}
	if len(findings) == 0 {
		findings = append(findings, fine(installation, "%s is ready, at revision %d", subject, status.Revision))
	}
	for _, warning := range status.Warnings {
		findings = append(findings, Finding{installation, Warning, warning, "remove the cluster, and add it again in a namespace of its own, with none of Flotilla's in --namespaces"})
	}
	return findings
}
