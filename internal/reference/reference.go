// Package reference writes a program's part of docs/reference.md. Each program
// prints its own, as none may import another's commands.
package reference

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Command returns the hidden command that tools/reference.sh calls. A flag with
// the annotation typedOnly is marked as one that only the command line sets.
func Command(typedOnly string) *cobra.Command {
	return &cobra.Command{
		Use:    "__reference",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p := page{typedOnly: typedOnly, firstIn: map[string]string{}}
			p.command(cmd.Root())
			_, err := io.WriteString(cmd.OutOrStdout(), p.String())
			return err
		},
	}
}

type page struct {
	strings.Builder
	typedOnly string
	// firstIn has, for the row of a flag, the command under which it is written out.
	firstIn map[string]string
}

func (p *page) command(cmd *cobra.Command) {
	if !cmd.HasParent() {
		fmt.Fprintf(p, "\n## %s\n\n%s.\n", cmd.Name(), escape(cmd.Short))
		if !cmd.HasAvailableSubCommands() {
			p.flags(cmd, cmd.LocalFlags())
			return
		}
		p.flags(cmd, cmd.LocalNonPersistentFlags())
		p.WriteString("\nIt and all its commands take:\n")
		p.flags(cmd, cmd.PersistentFlags())
	} else if cmd.Runnable() && (!cmd.HasAvailableSubCommands() || cmd.HasAvailableLocalFlags()) {
		fmt.Fprintf(p, "\n### %s\n\n`%s`: %s.", cmd.CommandPath(), strings.TrimSuffix(cmd.UseLine(), " [flags]"), escape(cmd.Short))
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(p, " Also `%s`.", strings.Join(cmd.Aliases, "`, `"))
		}
		p.WriteString("\n")
		p.flags(cmd, cmd.LocalFlags())
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() && child.Name() != "completion" {
			p.command(child)
		}
	}
}

// flags writes a table of the flags that are new, and links to the others.
func (p *page) flags(cmd *cobra.Command, flags *pflag.FlagSet) {
	var rows, owners []string
	shared := map[string][]string{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		row := p.row(flag)
		if owner := p.firstIn[row]; owner != "" {
			if shared[owner] == nil {
				owners = append(owners, owner)
			}
			shared[owner] = append(shared[owner], "`--"+flag.Name+"`")
			return
		}
		p.firstIn[row] = cmd.CommandPath()
		rows = append(rows, row)
	})
	if len(rows) > 0 {
		p.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n" + strings.Join(rows, ""))
	}
	for _, owner := range owners {
		fmt.Fprintf(p, "\nAs for [%s](#%s): %s.\n", owner, strings.ReplaceAll(owner, " ", "-"), strings.Join(shared[owner], ", "))
	}
}

func (p *page) row(flag *pflag.Flag) string {
	name, byDefault := "`--"+flag.Name+"`", ""
	if flag.Shorthand != "" {
		name += ", `-" + flag.Shorthand + "`"
	}
	if flag.Annotations[p.typedOnly] != nil {
		name += " †"
	}
	if !slices.Contains([]string{"", "[]", "false", "0", "0s"}, flag.DefValue) {
		byDefault = "`" + flag.DefValue + "`"
	}
	_, usage := pflag.UnquoteUsage(flag)
	return fmt.Sprintf("| %s | %s | %s |\n", name, byDefault, escape(usage))
}

// escape keeps help text from being read as Markdown.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`, "[", `\[`, "~", `\~`, "\n", " ").Replace(text)
}
