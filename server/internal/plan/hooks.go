package plan

import (
	"cmp"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Tests chooses which of a release's tests run.
type Tests struct {
	// Include names the tests to run; without any, all run but those in Exclude.
	Include, Exclude []string
	Logs             bool
}

type hook struct {
	*modulev1.Hook
	events []string
	weight int32
}

// readHooks returns the revision's hooks in the order they run: by weight, then by name.
func (p *planner) readHooks() ([]hook, error) {
	var hooks []hook
	for i, rendered := range p.Content.GetHooks() {
		h := &modulev1.Hook{
			Index:             int32(i),
			Name:              rendered.GetName(),
			Kind:              rendered.GetKind(),
			DeletePolicies:    rendered.GetDeletePolicies(),
			OutputLogPolicies: rendered.GetOutputLogPolicies(),
		}
		if len(h.GetDeletePolicies()) == 0 {
			h.DeletePolicies = []string{"before-hook-creation"}
		}
		var err error
		// As in Helm, the fault of a hook shows only when it is due: a broken test stops no uninstall.
		if h.Objects, err = p.hookObjects(rendered); err != nil && p.due(rendered.GetEvents()) {
			return nil, err
		}
		hooks = append(hooks, hook{Hook: h, events: rendered.GetEvents(), weight: rendered.GetWeight()})
	}
	slices.SortStableFunc(hooks, func(a, b hook) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(a.GetName(), b.GetName()))
	})
	return hooks, nil
}

func (p *planner) hookObjects(rendered *flotillav1.Hook) ([]*modulev1.Object, error) {
	parsed, err := manifest.Parse(rendered.GetManifest(), rendered.GetPath())
	if err != nil {
		return nil, err
	}
	objects := make([]*modulev1.Object, len(parsed))
	for i, o := range parsed {
		if p.runs(rendered.GetEvents(), "pre-"+eventOf(p.Verb)) {
			p.kinds.add(o.DefinedKinds())
		}
		if objects[i], err = p.encode(o); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// due reports whether the verb runs a hook with these events.
func (p *planner) due(events []string) bool {
	event := eventOf(p.Verb)
	if p.Verb == flotillav1.Verb_VERB_UNINSTALL {
		event = "delete"
	}
	return p.runs(events, "pre-"+event) || p.runs(events, "post-"+event) || p.Verb == flotillav1.Verb_VERB_TEST && p.runs(events, "test")
}

// eventOf returns the verb as the names of hook events have it, if the verb makes a revision.
func eventOf(verb flotillav1.Verb) string {
	switch verb {
	case flotillav1.Verb_VERB_INSTALL:
		return "install"
	case flotillav1.Verb_VERB_UPGRADE:
		return "upgrade"
	case flotillav1.Verb_VERB_ROLLBACK:
		return "rollback"
	default:
		return ""
	}
}

func (p *planner) runs(events []string, event string) bool {
	return slices.Contains(events, event) && (event == "test" || !p.Run.GetNoHooks())
}

func (p *planner) hookStep(event string, hooks []hook) *modulev1.Step {
	run := &modulev1.RunHooks{Event: event, Logs: p.Tests.Logs}
	for _, h := range hooks {
		if p.runs(h.events, event) {
			run.Hooks = append(run.Hooks, h.Hook)
		}
	}
	if len(run.GetHooks()) == 0 {
		return nil
	}
	return &modulev1.Step{Name: event + " hooks", Work: &modulev1.Step_Hooks{Hooks: run}}
}

func (p *planner) planTest() error {
	hooks, err := p.readHooks()
	if err != nil {
		return err
	}
	for _, name := range p.Tests.Include {
		if !slices.ContainsFunc(hooks, func(h hook) bool { return h.GetName() == name && p.runs(h.events, "test") }) {
			p.warn("the release has no test named %q", name)
		}
	}
	p.add(p.hookStep("test", slices.DeleteFunc(hooks, func(h hook) bool {
		return slices.Contains(p.Tests.Exclude, h.GetName()) ||
			len(p.Tests.Include) > 0 && !slices.Contains(p.Tests.Include, h.GetName())
	})))
	return nil
}
