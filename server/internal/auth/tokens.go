package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

var tokenForm = regexp.MustCompile(`^flo_([a-z2-7]{12})_[a-z2-7]{26,64}$`)

// Tokens holds users' tokens, as hashes.
type Tokens struct {
	table *store.Table[*storev1.Token]
}

// NewTokens returns the tokens of a store.
func NewTokens(s *store.Store) *Tokens {
	return &Tokens{table: store.NewTable[*storev1.Token](s, "token", nil)}
}

// Create returns the text of a new token, which can't be read again.
func (t *Tokens) Create(ctx context.Context, name string, role storev1.Role) (string, error) {
	id := strings.ToLower(rand.Text()[:12])
	text := "flo_" + id + "_" + strings.ToLower(rand.Text())
	hash := sha256.Sum256([]byte(text))
	token := &storev1.Token{Id: id, Name: name, Hash: hash[:], Role: role, Created: timestamppb.Now()}
	if _, err := t.table.Create(ctx, id, token); err != nil {
		return "", err
	}
	return text, nil
}

// Verify returns the record of a token's text, or problem.Unauthenticated.
func (t *Tokens) Verify(ctx context.Context, text string) (*storev1.Token, error) {
	unknown := problem.New(problem.Unauthenticated, "the token is not valid for this server: use the one in the server's admin.yaml, and check FLOTILLA_TOKEN")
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
		return nil, problem.New(problem.Unauthenticated, "the token of %s expired at %s", token.GetName(), expires.AsTime().Format(time.RFC3339))
	}
	return token, nil
}
