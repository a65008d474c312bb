package view

import (
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// agentScope is the limits that a cluster has set on its agent.
type agentScope struct {
	Namespaces            []string `json:"namespaces,omitempty"`
	ReleaseSelector       string   `json:"releaseSelector,omitempty"`
	NoCrossNamespaceRefs  bool     `json:"noCrossNamespaceRefs,omitempty"`
	DefaultServiceAccount string   `json:"defaultServiceAccount,omitempty"`
	ImpersonateUsers      bool     `json:"impersonateUsers,omitempty"`
}

func scopeOf(c *flotillav1.Cluster) *agentScope {
	s := c.GetScope()
	if s == nil {
		return nil
	}
	return &agentScope{s.GetNamespaces(), s.GetReleaseSelector(), s.GetNoCrossNamespaceRefs(), s.GetDefaultServiceAccount(), s.GetImpersonateUsers()}
}

// String gives the limits as the agent's flags.
func (s *agentScope) String() string {
	if s == nil {
		return ""
	}
	var flags []string
	add := func(given bool, flag string) {
		if given {
			flags = append(flags, flag)
		}
	}
	add(len(s.Namespaces) > 0, "--namespaces="+strings.Join(s.Namespaces, ","))
	add(s.ReleaseSelector != "", "--release-selector="+s.ReleaseSelector)
	add(s.NoCrossNamespaceRefs, "--no-cross-namespace-refs")
	add(s.DefaultServiceAccount != "", "--default-service-account="+s.DefaultServiceAccount)
	add(s.ImpersonateUsers, "--impersonate-users")
	return oneLine(strings.Join(flags, " "))
}
