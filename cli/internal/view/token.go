package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Grants  []grant   `json:"grants"`
	Created time.Time `json:"created"`
	Creator string    `json:"creator,omitempty"`
	// Expires is null for a token that never does.
	Expires *time.Time `json:"expires"`
}

type grant struct {
	Role            string   `json:"role"`
	Clusters        []string `json:"clusters,omitempty"`
	ClusterSelector string   `json:"clusterSelector,omitempty"`
	Namespaces      []string `json:"namespaces,omitempty"`
}

func grantOf(g *flotillav1.Grant) grant {
	return grant{present.Word(g.GetRole()), g.GetClusters(), g.GetClusterSelector(), g.GetNamespaces()}
}

// String reads as "deployer on edge-1 in shop,cart".
func (g grant) String() string {
	clusters := cmp.Or(strings.Join(g.Clusters, ","), "all clusters")
	if g.ClusterSelector != "" {
		clusters += " with " + g.ClusterSelector
	}
	return g.Role + " on " + clusters + " in " + cmp.Or(strings.Join(g.Namespaces, ","), "all namespaces")
}

func grantsText(grants []grant) string {
	return cmp.Or(strings.Join(each(grants, grant.String), "; "), "none")
}

func (p *Printer) token(t *flotillav1.Token) token {
	return token{t.GetId(), t.GetName(), each(t.GetGrants(), grantOf), p.time(t.GetCreated()), t.GetCreator(), p.expiry(t.GetExpires())}
}

func (p *Printer) expiry(t *timestamppb.Timestamp) *time.Time {
	if t == nil {
		return nil
	}
	return new(p.time(t))
}

func (p *Printer) expiryText(t *time.Time) string {
	switch {
	case t == nil:
		return "never"
	case t.Before(p.Now()):
		return t.Format(time.ANSIC) + " (expired)"
	}
	return t.Format(time.ANSIC)
}

// CreatedToken prints a new token's text, and what it allows.
func (p *Printer) CreatedToken(created *flotillav1.CreateTokenResponse) error {
	shown := struct {
		token
		Text string `json:"token"`
	}{p.token(created.GetToken()), created.GetText()}
	return p.print(shown, func(w *page) {
		w.line("NAME: %s", shown.Name)
		w.line("ID: %s", shown.ID)
		w.line("ACCESS: %s", grantsText(shown.Grants))
		w.line("EXPIRES: %s", p.expiryText(shown.Expires))
		w.line("TOKEN: %s\n", shown.Text)
		w.line("It is not shown again. Use it as FLOTILLA_TOKEN, or with flotilla login --token-stdin.")
	})
}

// Tokens prints a list of tokens, by name and then by age.
func (p *Printer) Tokens(tokens []*flotillav1.Token) error {
	shown := each(tokens, p.token)
	slices.SortFunc(shown, func(a, b token) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Created.Compare(b.Created)) })
	return p.print(shown, func(w *page) {
		p.table(w, true, []string{"NAME", "ID", "CREATED", "BY", "EXPIRES", "ACCESS"}, each(shown, func(t token) []string {
			return []string{t.Name, t.ID, p.ago(t.Created), cmp.Or(t.Creator, "the server"), p.expiryText(t.Expires), grantsText(t.Grants)}
		}))
	})
}

// RevokedTokens confirms a revocation.
func (p *Printer) RevokedTokens(tokens []*flotillav1.Token) error {
	return p.print(each(tokens, p.token), func(w *page) {
		for _, t := range tokens {
			w.line("Token %s of %s revoked.", t.GetId(), t.GetName())
		}
	})
}
