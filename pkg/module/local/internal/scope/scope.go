// Package scope holds a module to the limits that its cluster has set. It takes
// nothing that the server sends on trust: whose a release or an object is, it
// reads from the cluster.
package scope

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Scope is a module's limits, which may be none. It is safe for concurrent use.
type Scope struct {
	limits *flotillav1.AgentScope
	// selector is nil if there is none.
	selector labels.Selector
	kube     *kube.Client
	journals journal.Store
}

// New checks the limits, which may be nil, and makes no request.
func New(limits *flotillav1.AgentScope, journals journal.Store) (*Scope, error) {
	s := &Scope{limits: &flotillav1.AgentScope{}, kube: journals.Kube, journals: journals}
	proto.Merge(s.limits, limits)
	s.limits.Namespaces = slices.Compact(slices.Sorted(slices.Values(limits.GetNamespaces())))
	for _, namespace := range s.Namespaces() {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, problem.New(problem.Invalid, "--namespaces: %.80q is not a namespace's name", namespace)
		}
		if namespace == journals.Namespace {
			return nil, problem.New(problem.Invalid, "--namespaces has %s, which holds the agent's identity and takes no release: give the agent a --namespace of its own", namespace)
		}
	}
	if name := limits.GetDefaultServiceAccount(); name != "" {
		if err := checkAccount("--default-service-account", name); err != nil {
			return nil, err
		}
	}
	if text := limits.GetReleaseSelector(); text != "" {
		var err error
		if s.selector, err = parseSelector(text); err != nil {
			return nil, problem.New(problem.Invalid, "--release-selector %.200q: %w", text, err)
		}
	}
	return s, nil
}

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, err
	}
	requirements, _ := selector.Requirements()
	if len(requirements) == 0 {
		return nil, problem.New(problem.Invalid, "it selects every release: give one like team=shop, or leave the flag out")
	}
	for _, requirement := range requirements {
		if records.HelmsOwn(requirement.Key()) {
			return nil, problem.New(problem.Invalid, "the label %q is Helm's own, and no release can be given it", requirement.Key())
		}
	}
	return selector, nil
}

// Namespaces returns the only ones that releases may use; none for all.
func (s *Scope) Namespaces() []string { return s.limits.GetNamespaces() }

// closedBy names a flag that closes the module's own namespace, if one does. A
// release there could read the agent's key, or start it again without limits.
func (s *Scope) closedBy() string {
	switch {
	case len(s.Namespaces()) > 0:
		return "--namespaces"
	case s.selector != nil:
		return "--release-selector"
	case s.limits.GetImpersonateUsers():
		return "--impersonate-users"
	case s.limits.GetDefaultServiceAccount() != "":
		return "--default-service-account"
	default:
		return ""
	}
}

// Namespace refuses a namespace that is out of scope, as the place of what is
// named. The empty one stands for the whole cluster.
func (s *Scope) Namespace(namespace, what string) error {
	allowed := s.Namespaces()
	switch flag := s.closedBy(); {
	case flag != "" && namespace == s.journals.Namespace:
		return denied("%s is in the agent's own namespace, which an agent with %s keeps to itself: use another namespace", what, flag)
	case len(allowed) == 0, slices.Contains(allowed, namespace):
		return nil
	case namespace == "":
		return denied("%s is not within one namespace, and the agent has --namespaces %s: leave it out, or use an agent without that flag", what, strings.Join(allowed, ","))
	default:
		return denied("%s is outside the agent's --namespaces %s: use one of those, or have the cluster's administrator add %.63s", what, strings.Join(allowed, ","), namespace)
	}
}

func denied(format string, args ...any) error {
	return problem.New(problem.PermissionDenied, "permission denied: "+format, args...)
}

func describe(release *flotillav1.ReleaseRef) string {
	return "release " + release.GetNamespace() + "/" + release.GetName()
}
