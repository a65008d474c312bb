package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/flotilla-sh/flotilla/cli/internal/source/fetch"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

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

// Merge returns the values, with the types that Helm gives them. Whatever their
// order on the command line, files come first, and then --set-json, --set,
// --set-string, --set-file and --set-literal, each overriding those before it.
func (o *ValuesOptions) Merge(ctx context.Context, helm HelmOptions, stdin io.Reader) (map[string]any, error) {
	// A downloader plugin may ask for a passphrase.
	fetcher := helm.fetcher(ChartOptions{}, os.Stderr)
	read := func(name string) ([]byte, error) {
		switch {
		case strings.TrimSpace(name) == "-":
			return fetch.ReadAll(stdin, chart.MaxValuesBytes)
		case strings.Contains(name, "://"):
			return fetcher.File(ctx, name, chart.MaxValuesBytes)
		}
		return fetch.ReadFile(name, chart.MaxValuesBytes)
	}

	merged := map[string]any{}
	for _, name := range o.Files {
		data, err := read(name)
		if err == nil {
			err = mergeYAML(data, merged)
		}
		if err != nil {
			return nil, explain(problem.Invalid, "values file "+fetch.Redact(name), err)
		}
	}
	for _, form := range []struct {
		flag  string
		args  []string
		merge func(string, map[string]any) error
	}{
		{"--set-json", o.SetJSON, mergeJSON},
		{"--set", o.Set, strvals.ParseInto},
		{"--set-string", o.SetString, strvals.ParseIntoString},
		{"--set-file", o.SetFile, func(arg string, into map[string]any) error { return mergeFiles(arg, into, read) }},
		{"--set-literal", o.SetLiteral, strvals.ParseLiteralInto},
	} {
		for _, arg := range form.args {
			// Only the first key is named, as a value may be a secret.
			key, _, _ := strings.Cut(strings.ReplaceAll(arg, ":", "="), "=")
			if err := form.merge(arg, merged); err != nil {
				return nil, explain(problem.Invalid, form.flag+" "+key, err)
			}
		}
	}
	return merged, nil
}

func mergeYAML(data []byte, into map[string]any) error {
	data, err := ReadText(bytes.NewReader(data), chart.MaxValuesBytes)
	if err != nil {
		return err
	}
	// YAML takes a lone CR for a line break, but Helm would see no second document after one.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	values, err := loader.LoadValues(strings.NewReader(text))
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errors.New(`the top level must be a map of "key: value" lines`)
	}
	if err != nil {
		return err
	}
	overlay(values, into)
	return nil
}

func mergeJSON(arg string, into map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(arg), "{") {
		return strvals.ParseJSON(arg, into)
	}
	var values map[string]any
	if err := json.Unmarshal([]byte(arg), &values); err != nil {
		return err
	}
	overlay(values, into)
	return nil
}

func mergeFiles(arg string, into map[string]any, read func(string) ([]byte, error)) error {
	return strvals.ParseIntoFile(arg, into, func(name []rune) (any, error) {
		data, err := read(string(name))
		if err != nil {
			return nil, explain(problem.Invalid, fetch.Redact(string(name)), err)
		}
		return string(data), nil
	})
}

func overlay(values, into map[string]any) { maps.Copy(into, loader.MergeMaps(into, values)) }
