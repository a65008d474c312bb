// Package feature holds the switches of --feature-gates.
package feature

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// Gate names something that can be turned off. All are on by default.
type Gate string

// The gates.
const (
	// DriftCorrection puts back the drift of releases that ask for that.
	DriftCorrection Gate = "DriftCorrection"
	// KubernetesEvents tells of operations in their releases' namespaces.
	KubernetesEvents Gate = "KubernetesEvents"
	// Preflight dry-runs changed objects before an upgrade's or rollback's first write.
	Preflight Gate = "Preflight"
	// SkipUnchanged leaves out the writes that would change nothing.
	SkipUnchanged Gate = "SkipUnchanged"
)

// Gates is the value of --feature-gates. The zero value has every gate on.
type Gates struct {
	known []Gate
	off   map[Gate]bool
}

// AddFlags registers --feature-gates, for the gates that a program has.
func (g *Gates) AddFlags(flags *pflag.FlagSet, known ...Gate) {
	g.known, g.off = slices.Sorted(slices.Values(known)), map[Gate]bool{}
	flags.Var(g, "feature-gates", "features to turn on or off, as A=true,B=false")
}

// Known returns the program's gates.
func (g *Gates) Known() []Gate { return g.known }

// Enabled reports whether a gate is on.
func (g *Gates) Enabled(gate Gate) bool { return !g.off[gate] }

// Set implements pflag.Value. A later setting of a gate wins.
func (g *Gates) Set(text string) error {
	for setting := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(setting) == "" {
			continue
		}
		name, value, _ := strings.Cut(setting, "=")
		gate := Gate(strings.TrimSpace(name))
		if !slices.Contains(g.known, gate) {
			return fmt.Errorf("unknown feature gate %.80q: the known ones are %s", gate, g.list(", ", func(Gate) string { return "" }))
		}
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("feature gate %s must be set as %[1]s=true or %[1]s=false", gate)
		}
		g.off[gate] = !on
	}
	return nil
}

// String implements pflag.Value.
func (g *Gates) String() string {
	return g.list(",", func(gate Gate) string { return "=" + strconv.FormatBool(g.Enabled(gate)) })
}

// Type implements pflag.Value.
func (*Gates) Type() string { return "gates" }

func (g *Gates) list(separator string, suffix func(Gate) string) string {
	var items []string
	for _, gate := range g.known {
		items = append(items, string(gate)+suffix(gate))
	}
	return strings.Join(items, separator)
}
