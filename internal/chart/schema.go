package chart

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const schemaURL = "file:///values.schema.json"

// schema is a compiled values.schema.json.
type schema struct {
	compiled *jsonschema.Schema
	// urns are the references that were taken to allow anything, as in Helm.
	urns []string
}

// Load is asked for every document that the schema refers to and doesn't hold.
func (s *schema) Load(url string) (any, error) {
	if !strings.HasPrefix(url, "urn:") {
		return nil, errors.ErrUnsupported
	}
	s.urns = append(s.urns, url)
	return true, nil
}

func compileSchema(text []byte) (*schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	s := &schema{}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(s)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	s.compiled, err = compiler.Compile(schemaURL)
	if refused, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("the $ref or $schema %q is refused, as no file or URL is read for a schema: put the definition in the schema, or use --skip-schema-validation", refused.URL)
	}
	return s, err
}

// validation collects what the schemas of a tree of charts say about its values.
type validation struct {
	bundle     *Bundle
	violations []string
	warnings   []string
}

func (b *Bundle) validate(c *helmchart.Chart, values map[string]any) (warnings []string, err error) {
	v := validation{bundle: b}
	if err := v.visit(c, values); err != nil {
		return nil, err
	}
	if len(v.violations) > 0 {
		return nil, problem.New(problem.Chart, "values don't meet the specifications of the schema(s) in the following chart(s):\n%s",
			abridge(strings.Join(v.violations, "\n")))
	}
	return v.warnings, nil
}

func (v *validation) visit(c *helmchart.Chart, values map[string]any) error {
	if c.Schema != nil {
		s, err := v.bundle.schemas.get(string(c.Schema), func() (*schema, error) { return compileSchema(c.Schema) })
		if err != nil {
			return problem.New(problem.Chart, "%s/values.schema.json: %w", c.ChartFullPath(), err)
		}
		for _, urn := range s.urns {
			v.warnings = append(v.warnings, fmt.Sprintf("%s/values.schema.json: the $ref %q is unknown, and allows any value", c.ChartFullPath(), urn))
		}
		if err := s.compiled.Validate(values); err != nil {
			v.violations = append(v.violations, c.Name()+":\n"+explain(err))
		}
	}
	for _, sub := range c.Dependencies() {
		// Merging has made sure of a map for each subchart.
		subValues, _ := values[sub.Name()].(map[string]any)
		if err := v.visit(sub, subValues); err != nil {
			return err
		}
	}
	return nil
}

// explain lists the violations, one on each line.
func explain(err error) string {
	if violation, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		hideValues(violation)
	}
	return strings.TrimPrefix(err.Error(), "jsonschema validation failed with '"+schemaURL+"#'\n")
}

// hideValues keeps a password that misses its pattern out of the message, which
// is stored and shown to others.
func hideValues(violation *jsonschema.ValidationError) {
	const hidden = "(hidden)"
	switch k := violation.ErrorKind.(type) {
	case *kind.Pattern:
		k.Got = hidden
	case *kind.Format:
		k.Got, k.Err = hidden, errors.New("malformed")
	}
	for _, cause := range violation.Causes {
		hideValues(cause)
	}
}
