package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"iter"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const tokenPrefix = "flo_"

var (
	tokenForm = regexp.MustCompile(`^flo_([a-z2-7]{12})_[a-z2-7]{26,64}$`)
	tokenID   = regexp.MustCompile(`^[a-z2-7]{12}$`)
)

// Tokens holds users' tokens, as hashes.
type Tokens struct {
	table *store.Table[*storev1.Token]
	open  openCalls
}

// NewTokens returns the tokens of a store.
func NewTokens(s *store.Store) *Tokens {
	return &Tokens{table: store.NewTable[*storev1.Token](s, "token", nil)}
}

// Create returns the text of a new token of the server's own making, which has
// a role everywhere and for ever. The text can't be read again.
func (t *Tokens) Create(ctx context.Context, name string, role storev1.Role) (string, error) {
	return t.add(ctx, &storev1.Token{Name: name, Role: role, Created: timestamppb.Now()})
}

// add gives a token its ID and its secret, and stores it.
func (t *Tokens) add(ctx context.Context, token *storev1.Token) (string, error) {
	token.Id = strings.ToLower(rand.Text()[:12])
	text := tokenPrefix + token.GetId() + "_" + strings.ToLower(rand.Text())
	hash := sha256.Sum256([]byte(text))
	token.Hash = hash[:]
	if _, err := t.table.Create(ctx, token.GetId(), token); err != nil {
		return "", err
	}
	return text, nil
}

// Verify returns the record of a token's text, or problem.Unauthenticated.
func (t *Tokens) Verify(ctx context.Context, text string) (*storev1.Token, error) {
	unknown := problem.New(problem.Unauthenticated,
		"the token is not valid for this server: it was revoked, or is another server's; check FLOTILLA_TOKEN and the config, or ask an admin for a new one")
	match := tokenForm.FindStringSubmatch(text)
	if match == nil {
		return nil, unknown
	}
	entry, err := t.table.Get(ctx, match[1])
	if errors.Is(err, store.ErrNotFound) {
		return nil, unknown
	}
	if err != nil {
		return nil, err
	}
	token, hash := entry.Value, sha256.Sum256([]byte(text))
	if subtle.ConstantTimeCompare(hash[:], token.GetHash()) != 1 {
		return nil, unknown
	}
	if expires := token.GetExpires(); expires != nil && time.Now().After(expires.AsTime()) {
		return nil, tokenExpired(token)
	}
	return token, nil
}

// identify returns the user who holds a token's text.
func (t *Tokens) identify(ctx context.Context, text string) (User, error) {
	token, err := t.Verify(ctx, text)
	if err != nil {
		return User{}, err
	}
	user := User{Name: token.GetName(), Credential: "token " + token.GetId(), Grants: describe(token).GetGrants()}
	held := term{open: &t.open, key: token.GetId(), withdrawn: func(ctx context.Context) error {
		// A store that is away says nothing against the token.
		if _, err := t.table.Get(ctx, token.GetId()); errors.Is(err, store.ErrNotFound) {
			return tokenRevoked(token)
		}
		return nil
	}}
	if token.GetExpires() != nil {
		held.expires, held.expired = token.GetExpires().AsTime(), tokenExpired(token)
	}
	user.Expires, user.terms = held.expires, []term{held}
	return user, nil
}

// List yields the tokens whose IDs follow after.
func (t *Tokens) List(ctx context.Context, after string) iter.Seq2[*flotillav1.Token, error] {
	return func(yield func(*flotillav1.Token, error) bool) {
		for entry, err := range t.table.All(ctx, store.Query{After: after}) {
			if !yield(describe(entry.Value), err) {
				return
			}
		}
	}
}

func describe(token *storev1.Token) *flotillav1.Token {
	grants := token.GetGrants()
	if len(grants) == 0 {
		grants = []*flotillav1.Grant{{Role: flotillav1.Role(token.GetRole())}}
	}
	return &flotillav1.Token{
		Id: token.GetId(), Name: token.GetName(), Grants: grants,
		Created: token.GetCreated(), Expires: token.GetExpires(), Creator: token.GetCreator(),
	}
}

func tokenExpired(token *storev1.Token) error {
	return problem.New(problem.Unauthenticated, "the token of %s expired at %s: ask an admin for a new one",
		token.GetName(), token.GetExpires().AsTime().Format(time.RFC3339))
}

func tokenRevoked(token *storev1.Token) error {
	return problem.New(problem.Unauthenticated, "the token of %s was revoked", token.GetName())
}
