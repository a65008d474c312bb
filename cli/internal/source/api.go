package source

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/pflag"
)

// Chart is a packed chart.
type Chart struct {
	Archive      []byte
	Digest, Name string
	Deprecated   bool
}

// Load finds the chart that ref names.
func Load(ctx context.Context, ref string, chart ChartOptions, helm HelmOptions, stderr io.Writer) (*Chart, error) {
	return nil, errors.ErrUnsupported
}

// ValuesOptions holds the flags that give values.
type ValuesOptions struct {
	Files, Set, SetString, SetFile, SetJSON, SetLiteral []string
}

// AddFlags adds the options' flags.
func (o *ValuesOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVarP(&o.Files, "values", "f", nil, "values from a YAML file, a URL, or - for standard input (repeatable)")
	flags.StringArrayVar(&o.Set, "set", nil, "values as a=1,b.c=2 (repeatable)")
	flags.StringArrayVar(&o.SetString, "set-string", nil, "like --set, with every value a string (repeatable)")
	flags.StringArrayVar(&o.SetFile, "set-file", nil, "values from the content of files, as a=PATH,b=PATH (repeatable)")
	flags.StringArrayVar(&o.SetJSON, "set-json", nil, "values as a=JSON,b=JSON, or as one JSON object (repeatable)")
	flags.StringArrayVar(&o.SetLiteral, "set-literal", nil, "one string value as a=TEXT, with nothing in TEXT interpreted (repeatable)")
}

// Merge returns the values.
func (o *ValuesOptions) Merge(ctx context.Context, helm HelmOptions, stdin io.Reader) (map[string]any, error) {
	return nil, errors.ErrUnsupported
}

// PostRenderOptions names a post-renderer.
type PostRenderOptions struct {
	Renderer string
	Args     []string
}

// AddFlags adds the options' flags.
func (o *PostRenderOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Renderer, "post-renderer", "", "Helm plugin or program that rewrites the rendered manifests")
	flags.StringArrayVar(&o.Args, "post-renderer-args", nil, "an argument for the post-renderer (repeatable)")
}

// Enabled reports whether there is a post-renderer.
func (o *PostRenderOptions) Enabled() bool { return o.Renderer != "" }

// Run passes rendered templates through the post-renderer.
func (o *PostRenderOptions) Run(ctx context.Context, helm HelmOptions, files map[string]string) (map[string]string, error) {
	return nil, errors.ErrUnsupported
}
