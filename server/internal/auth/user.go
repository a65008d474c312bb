package auth

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// User is who a credential has proved a caller to be.
type User struct {
	// Name is the token's name, or else "cert:" or "oidc:" and the name that the
	// certificate or the issuer gives. So no source can pose as another's user.
	Name string
	// Groups have the same prefixes. A token has none.
	Groups []string
	// Credential tells the audit log which one was used. It is not secret.
	Credential string
	// Grants are those that a token carries. Other users have only bindings.
	Grants []*flotillav1.Grant
	// Expires is when the credential ends, or the zero time if it never does.
	Expires time.Time

	terms []term
}

const maxNameLength = 512

// name sets the names that somebody else has chosen. Its errors follow the
// place where the user's was found.
func (u *User) name(prefix, name string, groups []string) error {
	unfit := func(name string) bool {
		return name == "" || len(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl)
	}
	if unfit(name) {
		return fmt.Errorf("must be text of 1 to %d bytes, without control characters", maxNameLength)
	}
	u.Name = prefix + name
	for _, group := range groups {
		if !unfit(group) {
			u.Groups = append(u.Groups, prefix+group)
		}
	}
	return nil
}

type userKey struct{}

// WithUser returns ctx for the calls that user makes.
func WithUser(ctx context.Context, user User) context.Context {
	return context.WithValue(ctx, userKey{}, user)
}

// CallingUser returns the user who makes a call, or the zero User, who may do nothing.
func CallingUser(ctx context.Context) User {
	user, _ := ctx.Value(userKey{}).(User)
	return user
}
