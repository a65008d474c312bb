package settings_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/settings"
)

func resolve(t *testing.T, file string, args ...string) (string, error) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	one, two, three := flags.String("the-one", "", ""), flags.String("the-two", "", ""), flags.Int("three", 0, "")
	list := flags.StringArray("list", nil, "")
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	err := settings.Resolve(flags, path, nil)
	return fmt.Sprintln(*one, *two, *three, *list), err
}

func TestTheFlagWinsThenTheVariableThenTheFile(t *testing.T) {
	t.Setenv("FLOTILLA_THE_ONE", "variable")
	t.Setenv("FLOTILLA_THE_TWO", "variable")
	const clean = "the-one: file\nthe-two: file\nthree: 3\nlist: [a, b]\n"
	for _, file := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		if got, err := resolve(t, file, "--the-one=flag"); err != nil || got != "flag variable 3 [a b]\n" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestABadFileNamesTheCause(t *testing.T) {
	for file, want := range map[string]string{
		"thre: 3":       `unknown key "thre"`,
		"three: many":   "the config key three",
		"three: {a: b}": "three must be a value",
		"three: [":      "line",
	} {
		if _, err := resolve(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}
