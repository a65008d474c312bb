package auth

import (
	"context"
	"errors"
	"strings"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// Revoke deletes the token with an ID, or else all with that name, and ends
// their open calls.
func (t *Tokens) Revoke(ctx context.Context, idOrName string) ([]*flotillav1.Token, error) {
	if strings.HasPrefix(idOrName, tokenPrefix) {
		return nil, problem.New(problem.Invalid, "that is a token's text: give its ID, which is the 12 characters after %q", tokenPrefix)
	}
	entries, err := t.find(ctx, idOrName)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, problem.New(problem.NotFound, "no token has the name or ID %.80q: see flotilla token list", idOrName)
	}
	// The caller's own token may be the first of several.
	ctx = context.WithoutCancel(ctx)
	var revoked []*flotillav1.Token
	for _, entry := range entries {
		if err := t.table.Delete(ctx, entry); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		t.open.end(entry.Key, tokenRevoked(entry.Value))
		revoked = append(revoked, describe(entry.Value))
	}
	return revoked, nil
}

func (t *Tokens) find(ctx context.Context, idOrName string) (found []store.Entry[*storev1.Token], _ error) {
	if tokenID.MatchString(idOrName) {
		if entry, err := t.table.Get(ctx, idOrName); !errors.Is(err, store.ErrNotFound) {
			return append(found, entry), err
		}
	}
	for entry, err := range t.table.All(ctx, store.Query{}) {
		if err != nil {
			return nil, err
		}
		if entry.Value.GetName() == idOrName {
			found = append(found, entry)
		}
	}
	return found, nil
}
