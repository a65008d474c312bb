package command

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagLine matches a flag in Helm's help: its letter, name, type and description.
var flagLine = regexp.MustCompile(`(?m)^  (?:-(\w),|   ) --([\w-]+)(?: (\S+))?  +(.*)$`)

func TestEveryFlagOfHelmWorksOrIsRefused(t *testing.T) {
	helm := isolate(t)
	page, err := os.ReadFile("../../../docs/helm.md")
	check(t, err)
	_, documented, _ := strings.Cut(string(page), "\n## Refused flags\n")
	documented, _, _ = strings.Cut(documented, "\n## ")

	for _, name := range []string{
		"install", "upgrade", "rollback", "uninstall", "list", "status", "history", "test", "template", "version",
		"get all", "get hooks", "get manifest", "get metadata", "get notes", "get values",
	} {
		t.Run(name, func(t *testing.T) {
			path := strings.Fields(name)
			cmd, _, err := new(app).root().Find(path)
			check(t, err)
			cmd.InitDefaultHelpFlag()
			help := output(t, helm, append(path, "--help")...)
			compareAliases(t, cmd, help)

			_, help, _ = strings.Cut(help, "\nFlags:\n")
			flags := flagLine.FindAllStringSubmatch(help, -1)
			if want := len(regexp.MustCompile(`(?m)^ {2,6}-`).FindAllString(help, -1)); len(flags) != want || want < 20 {
				t.Fatalf("read %d flags of %d in:\n%s", len(flags), want, help)
			}
			for _, theirs := range flags {
				switch ours := cmd.Flag(theirs[2]); {
				case ours == nil:
					t.Errorf("--%s is neither accepted nor refused", theirs[2])
				case refusal(ours) == "":
					compareFlag(t, ours, theirs[1], theirs[3], theirs[4])
				case !strings.Contains(documented, "`--"+ours.Name+"`"):
					t.Errorf("--%s is refused, and docs/helm.md doesn't say so", ours.Name)
				}
			}
		})
	}
}

func compareAliases(t *testing.T, cmd *cobra.Command, help string) {
	_, aliases, _ := strings.Cut(help, "\nAliases:\n  ")
	aliases, _, _ = strings.Cut(aliases, "\n")
	for _, alias := range strings.Fields(strings.ReplaceAll(aliases, ",", "")) {
		if alias != cmd.Name() && !cmd.HasAlias(alias) {
			t.Errorf("no alias %s", alias)
		}
	}
}

func compareFlag(t *testing.T, ours *pflag.Flag, letter, kind, usage string) {
	if letter != "" && ours.Shorthand != letter {
		t.Errorf("--%s lacks the short form -%s", ours.Name, letter)
	}
	if standsAlone := kind == "" || strings.Contains(kind, "[="); standsAlone != (ours.NoOptDefVal != "") {
		t.Errorf("--%s takes its value otherwise than Helm's, whose type is %q", ours.Name, kind)
	}
	// Of the two kinds of list, only one is split at commas.
	if list := map[string]string{"strings": "stringSlice", "stringArray": "stringArray"}[kind]; list != "" && ours.Value.Type() != list {
		t.Errorf("--%s is a %s, and Helm's is a %s", ours.Name, ours.Value.Type(), list)
	}

	want := []string{"", "false", "0", "[]"}
	if stated := regexp.MustCompile(`\(default "?([^"]*)"?\)$`).FindStringSubmatch(usage); stated != nil {
		want = stated[1:]
	}
	// These differ as docs/helm.md says, or are the same in other words.
	exempt := []string{"force-conflicts", "history-max", "namespace", "server-side", "dry-run", "wait", "output"}
	if !slices.Contains(want, ours.DefValue) && !slices.Contains(exempt, ours.Name) {
		t.Errorf("--%s has the default %q, and Helm's has %q", ours.Name, ours.DefValue, want)
	}
}

func TestRefusedFlagsGiveTheirReason(t *testing.T) {
	isolate(t)
	refused := 0
	new(app).root().PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if reason := refusal(flag); reason != "" {
			refused++
			refuses(t, "--"+flag.Name+" is not supported: "+reason, "list", "--"+flag.Name+"=1")
		}
	})
	if refused == 0 {
		t.Error("no flag is refused")
	}
	refuses(t, "resolves no names", "upgrade", "web", sample, "--cluster=a", "--enable-dns")
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(line, " > ")
			words := strings.Fields(regexp.MustCompile(`'.*'|".*"`).ReplaceAllString(line, "quoted"))
			if words[0] != "flotilla" {
				continue
			}
			found, args, err := new(app).root().Find(words[1:])
			check(t, err)
			check(t, found.ParseFlags(args))
			check(t, found.ValidateArgs(found.Flags().Args()))
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(new(app).root())
}
