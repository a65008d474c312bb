package auth

import (
	"context"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

const (
	defaultTokenLifetime = 90 * 24 * time.Hour
	// Every call reads its token, so a token must stay small.
	maxGrants, maxGrantNames, maxSelectorLength = 32, 1000, 4096
)

// tokenName has no colon, which leaves "cert:", "oidc:" and Kubernetes's "system:" to others.
var tokenName = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._@]{0,62}$`)

// Issue makes the token that a user asks for.
func (t *Tokens) Issue(ctx context.Context, creator string, request *flotillav1.CreateTokenRequest) (*flotillav1.CreateTokenResponse, error) {
	if err := checkTokenRequest(request); err != nil {
		return nil, err
	}
	now, lifetime := time.Now(), defaultTokenLifetime
	if request.GetTtl() != nil {
		lifetime = request.GetTtl().AsDuration()
	}
	// The role stays unset: a server that knows no grants would let it hold everywhere.
	token := &storev1.Token{Name: request.GetName(), Grants: request.GetGrants(), Creator: creator, Created: timestamppb.New(now)}
	if lifetime > 0 {
		token.Expires = timestamppb.New(now.Add(lifetime))
	}
	text, err := t.add(ctx, token)
	if err != nil {
		return nil, err
	}
	return &flotillav1.CreateTokenResponse{Token: describe(token), Text: text}, nil
}

func checkTokenRequest(request *flotillav1.CreateTokenRequest) error {
	switch name := request.GetName(); {
	case strings.HasPrefix(name, tokenPrefix):
		return problem.New(problem.Invalid, "a token's name must not start with %q, as a token's text does", tokenPrefix)
	case !tokenName.MatchString(name):
		return problem.New(problem.Invalid,
			`token name %.80q is not valid: use up to 63 letters, digits and ".", "_", "@" or "-", starting with a letter or digit`, name)
	case strings.EqualFold(name, confine.Server):
		return problem.New(problem.Invalid, "token name %q is the server's own: choose another", name)
	case request.GetTtl().AsDuration() < 0:
		return problem.New(problem.Invalid, "a token's lifetime must not be negative: use 0 for one that never expires")
	case len(request.GetGrants()) == 0:
		return problem.New(problem.Invalid, "a token needs a role")
	case len(request.GetGrants()) > maxGrants:
		return problem.New(problem.Limit, "the token exceeds the limit of %d grants", maxGrants)
	}
	for _, grant := range request.GetGrants() {
		if err := CheckGrant(grant); err != nil {
			return err
		}
	}
	return nil
}

// CheckGrant refuses a grant that is malformed, or wider than it looks.
func CheckGrant(grant *flotillav1.Grant) error {
	switch {
	case grant.GetRole() < flotillav1.Role_ROLE_VIEWER || grant.GetRole() > flotillav1.Role_ROLE_ADMIN:
		return problem.New(problem.Invalid, "the role must be viewer, deployer or admin")
	case len(grant.GetClusters())+len(grant.GetNamespaces()) > maxGrantNames:
		return problem.New(problem.Limit, "the grant exceeds the limit of %d clusters and namespaces: use a cluster selector", maxGrantNames)
	case len(grant.GetClusterSelector()) > maxSelectorLength:
		return problem.New(problem.Limit, "the cluster selector exceeds the limit of %d bytes", maxSelectorLength)
	}
	for _, name := range grant.GetClusters() {
		if err := jointoken.CheckClusterName(name); err != nil {
			return err
		}
	}
	for _, name := range grant.GetNamespaces() {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return problem.New(problem.Invalid, "namespace %.80q is not valid: use up to 63 lower-case letters, digits and hyphens", name)
		}
	}
	selector, err := labels.Parse(grant.GetClusterSelector())
	if err != nil {
		return problem.New(problem.Invalid, "the cluster selector %.200q is not valid: %w", grant.GetClusterSelector(), err)
	}
	if selector.Empty() && grant.GetClusterSelector() != "" {
		return problem.New(problem.Invalid, "the cluster selector is blank: leave it out to mean all clusters")
	}
	return nil
}
