package view

import (
	"cmp"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type binding struct {
	ID    string `json:"id"`
	User  string `json:"user,omitempty"`
	Group string `json:"group,omitempty"`
	grant
	Created time.Time `json:"created"`
	Creator string    `json:"creator"`
}

func (p *Printer) binding(b *flotillav1.Binding) binding {
	return binding{b.GetId(), b.GetUser(), b.GetGroup(), grantOf(b.GetGrant()), p.time(b.GetCreated()), b.GetActor()}
}

func (b binding) subject() string {
	if b.Group != "" {
		return "group " + b.Group
	}
	return "user " + b.User
}

// Binding prints a binding, and what has become of it.
func (p *Printer) Binding(b *flotillav1.Binding, state string) error {
	shown := p.binding(b)
	return p.print(shown, func(w *page) { w.line("Binding %s %s: %s as %s.", shown.ID, state, shown.subject(), shown.grant) })
}

// Bindings prints a list of bindings.
func (p *Printer) Bindings(bindings []*flotillav1.Binding) error {
	shown := each(bindings, p.binding)
	return p.print(shown, func(w *page) {
		p.table(w, true, []string{"ID", "WHO", "CREATED", "BY", "ACCESS"}, each(shown, func(b binding) []string {
			return []string{b.ID, b.subject(), p.ago(b.Created), b.Creator, b.String()}
		}))
	})
}

// Access prints a user's role in the place that was asked about.
func (p *Printer) Access(asked *flotillav1.CheckAccessRequest, answer *flotillav1.CheckAccessResponse) error {
	shown := struct {
		User      string  `json:"user"`
		Cluster   string  `json:"cluster,omitempty"`
		Namespace string  `json:"namespace,omitempty"`
		Role      string  `json:"role"`
		Grants    []grant `json:"grants"`
	}{answer.GetUser(), asked.GetCluster(), asked.GetNamespace(), "none", each(answer.GetGrants(), grantOf)}
	if answer.GetRole() != flotillav1.Role_ROLE_UNSPECIFIED {
		shown.Role = present.Word(answer.GetRole())
	}
	return p.print(shown, func(w *page) {
		w.line("USER: %s", shown.User)
		w.line("ROLE: %s on %s in %s", shown.Role, cmp.Or(shown.Cluster, "all clusters"), cmp.Or(shown.Namespace, "all namespaces"))
		w.line("GRANTS: %s", grantsText(shown.Grants))
	})
}
