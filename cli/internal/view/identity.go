package view

import (
	"strings"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Context is a named server with its defaults. It holds no credential.
type Context struct {
	Name    string `json:"name"`
	Current bool   `json:"current"`
	Server  string `json:"server"`
	// Credential is the kind: login, token, token file, certificate or none.
	Credential string `json:"credential"`
	Namespace  string `json:"namespace,omitempty"`
}

// Contexts prints a list of contexts.
func (p *Printer) Contexts(contexts []Context) error {
	return p.print(append([]Context{}, contexts...), func(w *page) {
		p.table(w, true, []string{"CURRENT", "NAME", "SERVER", "CREDENTIAL", "NAMESPACE"}, each(contexts, func(c Context) []string {
			return []string{map[bool]string{true: "*"}[c.Current], c.Name, orDash(c.Server), c.Credential, orDash(c.Namespace)}
		}))
	})
}

// Context prints a context, or as text a line about it.
func (p *Printer) Context(c Context, line string) error {
	return p.print(c, func(w *page) { w.line("%s", line) })
}

// Caller prints who the server takes the user for.
func (p *Printer) Caller(context, server string, who *flotillav1.WhoAmIResponse) error {
	shown := struct {
		User       string     `json:"user"`
		Groups     []string   `json:"groups"`
		Grants     []grant    `json:"grants"`
		Credential string     `json:"credential"`
		Expires    *time.Time `json:"expires"`
		Server     string     `json:"server"`
		Context    string     `json:"context,omitempty"`
	}{who.GetUser(), append([]string{}, who.GetGroups()...), each(who.GetGrants(), grantOf), who.GetCredential(), p.expiry(who.GetExpires()), server, context}
	return p.print(shown, func(w *page) {
		w.line("USER: %s", oneLine(shown.User))
		w.line("GROUPS: %s", orDash(oneLine(strings.Join(shown.Groups, ", "))))
		w.line("ACCESS: %s", grantsText(shown.Grants))
		w.line("CREDENTIAL: %s", shown.Credential)
		w.line("EXPIRES: %s", p.expiryText(shown.Expires))
		w.line("SERVER: %s", shown.Server)
		w.line("CONTEXT: %s", orDash(shown.Context))
	})
}
