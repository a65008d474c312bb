package plan

import (
	"fmt"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// wanted turns the manifest's objects into what is sent to Kubernetes, each once.
func (p *planner) wanted(parsed []*document) ([]*modulev1.Object, error) {
	objects := make([]*modulev1.Object, 0, len(parsed))
	seen := make(map[manifest.ID]*modulev1.Object, len(parsed))
	for _, o := range parsed {
		if err := p.kinds.check(o.Object); err != nil {
			return nil, err
		}
		encoded, err := p.claim(o)
		if err != nil {
			return nil, err
		}
		id := manifest.IDOf(encoded.GetRef())
		first, repeated := seen[id]
		switch {
		case !repeated || id.Name == "":
			seen[id] = encoded
			objects = append(objects, encoded)
		case first.GetContent().GetDigest() == encoded.GetContent().GetDigest():
			p.warn("%s is rendered twice, by %s and by %s; the copies are the same", id, first.GetSource(), o.Source)
		default:
			return nil, problem.New(problem.Chart, "%s is rendered twice with different content, by %s and by %s: remove or rename one",
				id, first.GetSource(), o.Source)
		}
	}
	p.addFormer(seen)
	return objects, nil
}

func (p *planner) encode(o *manifest.Object) (*modulev1.Object, error) {
	o.SetNamespace(p.kinds.namespace(o.Ref(), p.Release.GetNamespace()))
	if err := o.FoldStringData(); err != nil {
		return nil, malformed(o, err)
	}
	dropPlaceholders(o)
	return o.Encode()
}

func malformed(o *manifest.Object, err error) error {
	return problem.New(problem.Chart, "%s: %s: %w", o.Source, manifest.IDOf(o.Ref()), err)
}

func (p *planner) warn(format string, args ...any) {
	p.out.Warnings = append(p.out.Warnings, fmt.Sprintf(format, args...))
}
