package command

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/tracing/otlp"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// app is one run of the CLI: its streams, its global flags and its connection.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	connection
	forward    portForward
	configFile string
	config     client.Config
	clusters   []string
	selector   string
	namespace  string
	format     view.Format
	color      choice
	debug      bool
	log        logging.Options
	trace      otlp.Options
	helm       source.HelmOptions

	// allNamespaces is the -A of the commands that have one.
	allNamespaces bool
	// parallel is the --parallel of the commands that run a job.
	parallel uint
	// turn is set in the copy of the app that works on one cluster of several.
	turn *turn

	// typed holds the flags that the command line set itself.
	typed  map[string]bool
	warned map[string]bool
	client *client.Client
	// endTrace is set while the command is traced.
	endTrace func(error)
}

func (a *app) addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.configFile, "config", "", "config file, such as the server's admin.yaml (default ~/.config/flotilla/config.yaml)")
	flags.StringVar(&a.config.Server, "server", "", "the server's address, as HOST:PORT")
	flags.StringVar(&a.config.CACert, "ca-cert", "", "authority that signed the server's certificate: PEM text, or a file that holds it")
	flags.StringVar(&a.config.Token, "token", "", "credential for the server; prefer FLOTILLA_TOKEN, which other users can't see")
	a.addConnectionFlags(flags)
	flags.StringSliceVar(&a.clusters, "cluster", nil, "cluster to act on (repeatable)")
	flags.StringVar(&a.selector, "cluster-selector", "", "choose clusters by label, such as env=prod,region!=eu")
	flags.StringVarP(&a.namespace, "namespace", "n", cmp.Or(os.Getenv("HELM_NAMESPACE"), "default"), "namespace of the release")
	a.format = view.Table
	flags.VarP(&a.format, "output", "o", "format of the result: table, json or yaml")
	a.color = newChoice("auto", "auto", "always", "never")
	flags.Var(&a.color, "color", "when to use colour: auto, always or never")
	alias(flags, "colour", "color")
	flags.BoolVar(&a.debug, "debug", false, "log in detail, and print the values and the manifest of a new revision")
	a.forward.addFlags(flags)
	a.log.AddFlags(flags)
	a.trace.AddFlags(flags)
	a.helm.AddFlags(flags)
	addRefusedFlags(flags)
}

// connect starts dialling the server, and doesn't wait for it.
func (a *app) connect() (*client.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	if err := a.checkServer(); err != nil {
		return nil, err
	}
	config, err := a.clientConfig()
	if err != nil {
		return nil, err
	}
	a.client, err = a.dial(config)
	return a.client, err
}

// connected adapts the body of a command that needs the server and no cluster.
func (a *app) connected(run func(context.Context, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, args)
	}
}

func (a *app) close() {
	if a.client != nil {
		_ = a.client.Close()
	}
}
