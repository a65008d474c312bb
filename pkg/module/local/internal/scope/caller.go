package scope

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// userPrefix keeps the server's users and groups apart from all that the cluster
// knows otherwise, such as system:masters.
const userPrefix = "flotilla:"

// Confine returns a context for the module's own reads of releases' objects.
func (s *Scope) Confine(ctx context.Context) context.Context {
	return kube.As(ctx, kube.Actor{Namespaces: s.Namespaces()})
}

// Act returns a context whose requests are made as the caller, within the scope.
// The identity is the first of: the named service account, the user if users are
// impersonated, the default account and, only if the cluster asks for neither of
// those two, the module's own.
func (s *Scope) Act(ctx context.Context, release *flotillav1.ReleaseRef, caller *modulev1.Caller) (context.Context, error) {
	if err := s.Namespace(release.GetNamespace(), describe(release)); err != nil {
		return nil, err
	}
	named, fallback := caller.GetServiceAccount(), s.limits.GetDefaultServiceAccount()
	if named != "" {
		if err := checkAccount("--service-account", named); err != nil {
			return nil, err
		}
	}
	account := cmp.Or(named, fallback)
	switch users := s.limits.GetImpersonateUsers(); {
	case users && caller.GetUser() != "":
		asUser, err := s.asUser(ctx, caller)
		if err != nil || named == "" {
			return asUser, err
		}
		if err := s.mayBorrow(asUser, release.GetNamespace(), named); err != nil {
			return nil, err
		}
	case users && (account == "" || account != fallback):
		return nil, denied("the agent has --impersonate-users, and this call for %s names no user: upgrade the release once, as a user", describe(release))
	case account == "":
		return s.Confine(ctx), nil
	}
	return s.asAccount(ctx, release.GetNamespace(), account)
}

func (s *Scope) asUser(ctx context.Context, caller *modulev1.Caller) (context.Context, error) {
	var names []string
	for _, name := range append([]string{caller.GetUser()}, caller.GetGroups()...) {
		// A header would lose the spaces, and so name someone else.
		if strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(name) != name {
			return nil, denied("the agent has --impersonate-users, and Kubernetes can't be told the name %.80q", name)
		}
		names = append(names, userPrefix+name)
	}
	return kube.As(ctx, kube.Actor{User: names[0], Groups: names[1:], Namespaces: s.Namespaces()}), nil
}

// mayBorrow keeps a user from gaining, by naming an account, rights that kubectl
// --as would not give.
func (s *Scope) mayBorrow(ctx context.Context, namespace, account string) error {
	allowed, err := s.kube.Allowed(ctx, authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "serviceaccounts", Namespace: namespace, Name: account})
	if err != nil || allowed {
		return err
	}
	return denied("the agent has --impersonate-users, and user %q cannot impersonate ServiceAccount %s/%s: grant that in the cluster, or pass --service-account=''",
		kube.ActorOf(ctx).User, namespace, account)
}

func (s *Scope) asAccount(ctx context.Context, namespace, account string) (context.Context, error) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, problem.New(problem.Invalid, "service account %s needs a release's namespace, which %.80q is not", account, namespace)
	}
	// Kubernetes adds the groups of a service account itself.
	actor := kube.Actor{User: "system:serviceaccount:" + namespace + ":" + account, Namespaces: s.Namespaces()}
	if s.limits.GetDefaultServiceAccount() != "" {
		// Its account need not be in the namespace that is closed.
		own, err := s.kube.Username(ctx)
		if err != nil {
			return nil, err
		}
		if own == actor.User {
			return nil, denied("ServiceAccount %s/%s is the agent's own, whose rights --default-service-account withholds: name another", namespace, account)
		}
	}
	return kube.As(ctx, actor), nil
}

func checkAccount(flag, name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return problem.New(problem.Invalid, "%s %.80q: give the name alone of a service account, which is looked for in the release's namespace", flag, name)
	}
	return nil
}
