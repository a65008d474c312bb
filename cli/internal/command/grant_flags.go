package command

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// grantFlags say what a token or a user may do. They stand in for the global
// flags of the same names and count only when typed, so that a default cluster
// or namespace never decides anybody's access.
type grantFlags struct {
	flags                *pflag.FlagSet
	role                 choice
	clusters, namespaces []string
	selector             string
}

func newRoleChoice() choice { return newChoice("", "viewer", "deployer", "admin") }

func roleOf(c choice) flotillav1.Role {
	return enumOf[flotillav1.Role](c, flotillav1.Role_value, "ROLE_")
}

func (g *grantFlags) add(flags *pflag.FlagSet) {
	g.flags, g.role = flags, newRoleChoice()
	flags.Var(&g.role, "role", "viewer, deployer or admin")
	flags.StringSliceVar(&g.clusters, "cluster", nil, "limit the role to this cluster (repeatable; default all)")
	flags.StringVar(&g.selector, "cluster-selector", "", "limit the role to the clusters whose labels match, now or later")
	flags.StringSliceVarP(&g.namespaces, "namespace", "n", nil, "limit the role to this namespace (repeatable; default all)")
	markTypedOnly(flags, "role", "cluster", "cluster-selector", "namespace")
}

func (g *grantFlags) grant() (*flotillav1.Grant, error) {
	empty := func(flag string, values ...string) bool {
		return g.flags.Changed(flag) && (len(values) == 0 || slices.Contains(values, ""))
	}
	switch {
	case g.role.value == "":
		return nil, errors.New("--role is required: use viewer, deployer or admin")
	case empty("cluster", g.clusters...), empty("cluster-selector", g.selector), empty("namespace", g.namespaces...):
		// An unset shell variable must not come to mean everything.
		return nil, errors.New("--cluster, --cluster-selector and --namespace must not be empty: leave one out to mean all")
	}
	return &flotillav1.Grant{
		Role:            roleOf(g.role),
		Clusters:        slices.Compact(slices.Sorted(slices.Values(g.clusters))),
		ClusterSelector: g.selector,
		Namespaces:      slices.Compact(slices.Sorted(slices.Values(g.namespaces))),
	}, nil
}

// warnOfUnusedDefaults tells a user who may think that they limit a token or a binding.
func (a *app) warnOfUnusedDefaults(what string) {
	configured := a.file.Values(a.context)
	for _, flag := range []string{"cluster", "cluster-selector", "namespace"} {
		replaced := a.typed[flag] || flag != "namespace" && a.typedTarget()
		if !replaced && (configured[flag] != nil || a.given(flag, "") != "") {
			a.warn(fmt.Sprintf("your default %s does not limit the %s: only --%[1]s on the command line does", flag, what))
		}
	}
}
