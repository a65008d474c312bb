// Package config reads and edits the CLI's config file. Its keys are the names
// of flags, at the top or within a named context.
package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Flat names the context that a server at the top of the file makes, as in admin.yaml.
const Flat = "default"

const currentKey, contextsKey = "context", "contexts"

// Values are flags' values, by name.
type Values map[string]any

// Text returns a value that is no list, or "".
func (v Values) Text(key string) string {
	if v[key] == nil {
		return ""
	}
	return fmt.Sprint(v[key])
}

// Drop removes keys.
func (v Values) Drop(keys ...string) {
	for _, key := range keys {
		delete(v, key)
	}
}

// CredentialKeys say who is calling.
func CredentialKeys() []string { return []string{"token", "token-file", "client-cert", "client-key"} }

// ConnectionKeys belong to one server, so no context takes them from the top of the file.
func ConnectionKeys() []string {
	return append(CredentialKeys(), "server", "ca-cert", "port-forward", "port-forward-context", "port-forward-kubeconfig",
		"oidc-issuer", "oidc-client-id", "oidc-client-secret", "oidc-ca", "oidc-scope", "oidc-redirect-url")
}

// File is what a config file says. The zero File is an empty one.
type File struct {
	top      Values
	contexts map[string]Values
}

// Load reads a file.
func Load(path string) (File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return File{}, fmt.Errorf("reading %s: %w", path, err)
	}
	file, err := parse(text)
	if err != nil {
		return File{}, fmt.Errorf("reading %s: %w", path, err)
	}
	return file, nil
}

func parse(text []byte) (File, error) {
	var read struct {
		Contexts map[string]Values `yaml:"contexts"`
		Top      map[string]any    `yaml:",inline"`
	}
	err := yaml.Unmarshal(text, &read)
	// The decoder quotes the start of a misplaced value, which may be a secret.
	if mistyped, ok := errors.AsType[*yaml.TypeError](err); ok && strings.Contains(mistyped.Errors[0], "cannot unmarshal") {
		line, _, _ := strings.Cut(mistyped.Errors[0], ":")
		err = fmt.Errorf("%s: expected lines of the form KEY: VALUE", line)
	}
	if err != nil {
		return File{}, err
	}
	file := File{top: lowered(read.Top), contexts: map[string]Values{}}
	for name, values := range read.Contexts {
		file.contexts[name] = lowered(values)
	}
	return file, nil
}

func lowered(values Values) Values {
	lower := Values{}
	for key, value := range values {
		lower[strings.ToLower(key)] = value
	}
	return lower
}

// IsFlat reports whether a name stands for the top of the file.
func (f File) IsFlat(name string) bool {
	return name == Flat && f.contexts[Flat] == nil && f.top.Text("server") != ""
}

// Has reports whether there is such a context.
func (f File) Has(name string) bool { return f.contexts[name] != nil || f.IsFlat(name) }

// Names returns those of the contexts, in order.
func (f File) Names() []string {
	names := slices.Collect(maps.Keys(f.contexts))
	if f.IsFlat(Flat) {
		names = append(names, Flat)
	}
	slices.Sort(names)
	return names
}

// Current returns the context that holds unless another is named, or "".
func (f File) Current() string {
	if name := f.top.Text(currentKey); name != "" || !f.Has(Flat) {
		return name
	}
	return Flat
}

// Values returns what holds in a context, or with "" outside any.
func (f File) Values(name string) Values {
	values := Values{}
	maps.Copy(values, f.top)
	values.Drop(currentKey)
	if name == "" || f.IsFlat(name) {
		return values
	}
	values.Drop(ConnectionKeys()...)
	own := f.contexts[name]
	if own["cluster"] != nil || own["cluster-selector"] != nil {
		values.Drop("cluster", "cluster-selector")
	}
	maps.Copy(values, own)
	return values
}

// For returns a context whose server this is, preferring the current one, or "".
func (f File) For(server string) string {
	for _, name := range append([]string{f.Current()}, f.Names()...) {
		if f.Has(name) && f.Values(name).Text("server") == server {
			return name
		}
	}
	return ""
}
