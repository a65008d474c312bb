package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func addLab(e *Editor) error {
	return errors.Join(e.Set("lab", Values{"server": "lab:1"}), e.Use("lab"))
}

func TestEditsKeepTheRest(t *testing.T) {
	const lab = "contexts:\n  lab:\n    server: lab:1\ncontext: lab\n"
	const own = "# Mine.\ntimeout: 10m # Slow links.\nset:\n  - a=010\n"
	for before, want := range map[string]string{
		"":                           lab,
		"# Only this.":               "# Only this.\n" + lab,
		"---\n":                      lab,
		"contexts:\n":                lab,
		"contexts: {}\ncontext: x\n": lab,
		own:                          own + lab,
		"\ufeff" + strings.ReplaceAll(own, "\n", "\r\n"):  own + lab,
		"contexts:\n  lab:\n    Server: old:1 # Moves.\n": "contexts:\n  lab:\n    Server: lab:1 # Moves.\ncontext: lab\n",
		lab: "",
	} {
		if after, err := edited([]byte(before), addLab); err != nil || string(after) != want {
			t.Errorf("%q becomes %q, %v; want %q", before, after, err, want)
		}
	}
}

func TestEditsThatWouldDoDamageAreRefused(t *testing.T) {
	for before, want := range map[string]string{
		"a: 1\n---\nb: 2\n": "more than one YAML document",
		"server: [":         "line 1",
		"flo_secret":        "KEY: VALUE",
		"contexts: [a]":     "KEY: VALUE",
		"a: 1\na: 2\n":      "already defined",
		"contexts: {lab: &x {server: a}, prod: {<<: *x}}":     "anchor",
		"contexts: {prod: &x {server: a}, lab: *x}":           "anchor",
		"contexts: {lab: {server: &x a}, prod: {server: *x}}": "anchor",
	} {
		if _, err := edited([]byte(before), addLab); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "flo_") {
			t.Errorf("%q gives %v", before, err)
		}
	}
}

func TestAContextTakesDefaultsButNoCredentialFromTheTop(t *testing.T) {
	file, err := parse([]byte("{server: top, token: t, client-key: k, namespace: n, cluster: c, contexts: {Lab: {server: lab, cluster-selector: s}}}"))
	if got := fmt.Sprint(file.Values("Lab"), file.Names(), file.Current()); err != nil || got != "map[cluster-selector:s namespace:n server:lab] [Lab default]default" {
		t.Error(got, err)
	}
}

func TestEditsAtOnceThroughALink(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "dotfile"), filepath.Join(t.TempDir(), "config.yaml")
	if err := errors.Join(os.WriteFile(target, nil, 0o644), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	var editors errgroup.Group
	for i := range 8 {
		editors.Go(func() error {
			return Edit(t.Context(), link, func(e *Editor) error { return e.Set(fmt.Sprint(i), Values{"token": "t"}) })
		})
	}
	err := editors.Wait()
	file, loadErr := Load(target)
	if info, _ := os.Stat(target); err != nil || loadErr != nil || len(file.Names()) != 8 || info.Mode().Perm() != 0o600 {
		t.Error(err, loadErr, file.Names(), info.Mode())
	}
}
