package daemon

import (
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// scopeFlags are the limits that the cluster sets on the agent.
type scopeFlags struct {
	namespaces                  []string
	selector, account           string
	noCrossNamespace, asTheUser bool
	// set tells a flag that is empty from one that is left out.
	set *pflag.FlagSet
}

func (f *scopeFlags) add(flags *pflag.FlagSet) {
	f.set = flags
	flags.StringSliceVar(&f.namespaces, "namespaces", nil, "serve releases only in these namespaces, and no cluster-scoped object (default all)")
	flags.StringVar(&f.selector, "release-selector", "", "serve only releases whose labels match this selector, such as team=shop")
	flags.BoolVar(&f.noCrossNamespace, "no-cross-namespace-refs", false, "keep a release's values references, lookups and dependencies within its namespace")
	flags.StringVar(&f.account, "default-service-account", "", "act as this service account of a release's namespace, unless the release names another")
	flags.BoolVar(&f.asTheUser, "impersonate-users", false, "act as the Flotilla user who asks, with the prefix \"flotilla:\" on the user and the groups")
}

// limits returns nil if there are none. The executor checks their values.
func (f *scopeFlags) limits() (*flotillav1.AgentScope, error) {
	// A script's unset variable must not leave the agent without its limit.
	for name, empty := range map[string]bool{"namespaces": len(f.namespaces) == 0, "release-selector": f.selector == "", "default-service-account": f.account == ""} {
		if empty && f.set != nil && f.set.Changed(name) {
			return nil, problem.New(problem.Invalid, "--%s is empty: give it a value or, for no such limit, leave it out", name)
		}
	}
	scope := &flotillav1.AgentScope{
		ReleaseSelector: f.selector, NoCrossNamespaceRefs: f.noCrossNamespace, DefaultServiceAccount: f.account, ImpersonateUsers: f.asTheUser,
	}
	for _, namespace := range f.namespaces {
		scope.Namespaces = append(scope.Namespaces, strings.TrimSpace(namespace))
	}
	if proto.Size(scope) == 0 {
		return nil, nil
	}
	return scope, nil
}
