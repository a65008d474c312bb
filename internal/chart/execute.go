package chart

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const notesFile = "NOTES.txt"

// position finds a template's path, with a line and perhaps a column.
var position = regexp.MustCompile(`[^\s(]+/templates/[^:]+(:\d+)+`)

// tplText finds where an error quotes all the text given to tpl. That is a
// value, often a whole configuration file with its passwords.
var tplText = regexp.MustCompile(`(error during tpl function execution|cannot parse template)(?: for)? "(?:[^"\\]|\\.)*"`)

// execute runs the templates, and sets unrepeatable if they draw on more than their scope.
func execute(ctx context.Context, c *helmchart.Chart, scope common.Values, in Input, lookup Lookup, unrepeatable *atomic.Bool) (*flotillav1.RenderedFiles, error) {
	unrepeatable.Store(in.EnableDNS)
	e := engine.Engine{EnableDNS: in.EnableDNS, CustomTemplateFuncs: watchChance(unrepeatable)}
	// The engine turns errors into text, which would lose this one's reason.
	var lookupErr error
	if lookup != nil {
		e.CustomTemplateFuncs["lookup"] = func(apiVersion, kind, namespace, name string) (found map[string]any, _ error) {
			unrepeatable.Store(true)
			found, lookupErr = lookup.find(ctx, &modulev1.LookupRequest{
				Release: in.Release, ApiVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name,
			})
			return found, lookupErr
		}
	}

	files, err := e.RenderWithContext(ctx, c, scope)
	if lookupErr != nil {
		return nil, fmt.Errorf("%s: %w", location(err), lookupErr)
	}
	if err != nil {
		return nil, templateError(err)
	}

	notes := takeNotes(files, path.Join(c.Name(), "templates", notesFile), in.Chart.GetRenderSubchartNotes())
	maps.DeleteFunc(files, func(_, text string) bool { return strings.TrimSpace(text) == "" })
	// trunc can cut a character in two, which Helm lets pass in notes.
	return &flotillav1.RenderedFiles{Files: files, Notes: string([]rune(notes))}, nil
}

// takeNotes removes all notes from files and returns those to show. Helm joins
// them in any order; here the chart's own come first.
func takeNotes(files map[string]string, own string, subcharts bool) string {
	notes := files[own]
	delete(files, own)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, notesFile) {
			continue
		}
		if subcharts {
			if notes != "" {
				notes += "\n"
			}
			notes += files[name]
		}
		delete(files, name)
	}
	return notes
}

// location returns the file and line that an error of the engine starts with.
func location(err error) string {
	return position.FindString(err.Error())
}

func templateError(err error) error {
	// The engine and text/template report their guards against recursion only as text.
	message := tplText.ReplaceAllString(err.Error(), "$1")
	switch {
	case strings.Contains(message, "rendering template has a nested reference name"):
		return problem.New(problem.Limit, "%s: a template includes itself beyond the recursion limit of 1000 levels", location(err))
	case strings.Contains(message, "exceeded maximum template depth"):
		return problem.New(problem.Limit, "%s: a template calls itself beyond the recursion limit of 100000 levels", location(err))
	}
	return problem.New(problem.Chart, "%s", abridge(message))
}

// abridge keeps both ends of a long message: the place, and the cause.
func abridge(message string) string {
	const end = 4 << 10
	if len(message) <= 2*end {
		return message
	}
	return strings.ToValidUTF8(message[:end]+"\n[...]\n"+message[len(message)-end:], "")
}
