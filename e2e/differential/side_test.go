package differential_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// side is one tool with its cluster, and what its last command did.
type side struct {
	*testbed.Cluster
	tool      fleet.Program
	userAgent string
	random    *randomness
	// seen has the values that each random field has had.
	seen map[string][]string

	mark   testbed.AuditMark
	output fleet.Output
	// hooks are those of every revision so far.
	hooks []hook

	reported, live facts
	order          []string
}

type hook struct{ Kind, Name, Manifest string }

// varying finds what a tool reports of the clock, or of Pods that are still starting.
var varying = regexp.MustCompile(`^(history\[\d+]\.updated|revision\.(info\.(first_deployed|last_deployed|deleted|resources.*)|hooks\S+\.last_run\.\w+_at))$`)

// run runs a command, and then asks the tool about the release.
func (s *side) run(ctx context.Context, args []string) (err error) {
	if s.mark, err = s.Mark(); err != nil {
		return err
	}
	s.output, _ = s.tool.Run(ctx, args...)

	s.reported = facts{}
	history, err := s.tool.Run(ctx, "history", release, "-o", "json")
	if err != nil && strings.Contains(history.Stderr, "not found") {
		return nil
	} else if err != nil {
		return err
	}
	var revisions any
	if err := json.Unmarshal([]byte(history.Stdout), &revisions); err != nil {
		return err
	}
	s.reported.add("history", revisions)
	status, err := s.tool.Run(ctx, "status", release, "-o", "json")
	if err != nil {
		return err
	}
	return s.readRevision([]byte(status.Stdout))
}

func (s *side) readRevision(status []byte) error {
	var revision map[string]any
	var documents struct {
		Manifest string
		Hooks    []hook
	}
	if err := errors.Join(json.Unmarshal(status, &revision), json.Unmarshal(status, &documents)); err != nil {
		return err
	}
	hooks, _ := revision["hooks"].([]any)
	delete(revision, "hooks")
	delete(revision, "manifest")
	s.reported.add("revision", revision)
	for i, text := range splitManifest(documents.Manifest) {
		if err := s.addDocument(fmt.Sprintf("revision.manifest[%d]", i), text); err != nil {
			return err
		}
	}
	// Hooks go by name, as `helm test --filter` stores them in a new order.
	for i, h := range documents.Hooks {
		name := "revision.hooks[" + h.Kind + "/" + s.random.name(h.Name) + "]"
		for s.reported[name+".kind"] != "" {
			name += "'"
		}
		s.reported.add(name, hooks[i])
		delete(s.reported, name+".name")
		delete(s.reported, name+".manifest")
		if err := s.addDocument(name+".manifest", h.Manifest); err != nil {
			return err
		}
	}
	s.hooks = append(s.hooks, documents.Hooks...)
	maps.DeleteFunc(s.reported, func(name, _ string) bool { return varying.MatchString(name) })
	return nil
}

// addDocument records a document byte for byte or, if it has random fields, field by field.
func (s *side) addDocument(name, text string) error {
	s.reported[name] = text
	if len(s.random.fields) == 0 {
		return nil
	}
	object, err := parse(text)
	if err != nil {
		return err
	}
	if id := s.random.id(object); s.random.fields[id] != nil {
		delete(s.reported, name)
		for path, value := range s.fieldsOf(object) {
			s.reported[name+" "+path] = value
		}
	}
	return nil
}

func (s *side) facts() facts {
	all := facts{"order": strings.Join(s.order, "\n")}
	maps.Copy(all, s.reported)
	maps.Copy(all, s.live)
	return all
}
