package command

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// everydayFlags are the global flags that each command's help explains. The
// others would bury its own, and are only named.
var everydayFlags = []string{"cluster", "cluster-selector", "config", "context", "namespace", "output"}

// addHelp shortens the help of commands, and makes help on an unknown one an error.
func addHelp(root *cobra.Command) {
	usage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		var rare []string
		cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !slices.Contains(everydayFlags, flag.Name) {
				flag.Hidden, rare = true, append(rare, "--"+flag.Name)
			}
		})
		if err := usage(cmd); err != nil || len(rare) == 0 {
			return err
		}
		cmd.Println("\nThese are global too, and flotilla --help explains them:")
		for line := range slices.Chunk(rare, 5) {
			cmd.Println("  " + strings.Join(line, " "))
		}
		return nil
	})
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, args []string) error {
			_, _, err := root.Find(args)
			return err
		}
	}
}
