package command

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// choice is a flag whose value is one of a few words.
type choice struct {
	value string
	words []string
	// ifTrue and ifFalse, if set, are the words that booleans stand for.
	ifTrue, ifFalse string
}

func newChoice(value string, words ...string) choice { return choice{value: value, words: words} }

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(text string) error {
	word := text
	if b, err := strconv.ParseBool(text); err == nil {
		if word = c.ifFalse; b {
			word = c.ifTrue
		}
	}
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	c.value = word
	return nil
}

// enumOf returns the value that a choice's word names in a generated enum, or its zero.
func enumOf[E ~int32](c choice, values map[string]int32, prefix string) E {
	return E(values[prefix+strings.ToUpper(c.value)])
}

// addOptional registers a choice that, named alone, means its word for true.
func (c *choice) addOptional(flags *pflag.FlagSet, name, ifTrue, ifFalse, usage string) {
	c.ifTrue, c.ifFalse = ifTrue, ifFalse
	flags.VarPF(c, name, "", usage).NoOptDefVal = ifTrue
}

// revisionNumber names a revision, or with 0 leaves that to the command.
type revisionNumber int32

func (r *revisionNumber) String() string { return strconv.Itoa(int(*r)) }

func (r *revisionNumber) Type() string { return "int" }

func (r *revisionNumber) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return errors.New("use a number that flotilla history shows")
	}
	*r = revisionNumber(n)
	return nil
}

func (r *revisionNumber) add(flags *pflag.FlagSet) {
	flags.Var(r, "revision", "the revision to show, in place of the latest")
}

// The keys of flags' annotations.
const (
	aliasOf   = "flotilla-alias-of"
	refusedAs = "flotilla-refused"
	// typedOnly keeps variables and the config file from setting a flag.
	typedOnly = "flotilla-typed-only"
)

// alias adds a hidden second name for a flag. Pflag's own deprecation would
// print its remark to standard output.
func alias(flags *pflag.FlagSet, name, of string) {
	flag := *flags.Lookup(of)
	flag.Name, flag.Shorthand, flag.Hidden = name, "", true
	flag.Annotations = map[string][]string{aliasOf: {of}}
	flags.AddFlag(&flag)
}

// canonical returns the main name of a flag.
func canonical(flag *pflag.Flag) string {
	if of := flag.Annotations[aliasOf]; of != nil {
		return of[0]
	}
	return flag.Name
}

// markTypedOnly keeps variables and the config file from setting flags.
func markTypedOnly(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Annotations = map[string][]string{typedOnly: {"true"}}
	}
}
