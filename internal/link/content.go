package link

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/flotilla-sh/flotilla/internal/digest"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// mapContent returns a copy of cmd in which each Content is what replace makes
// of it. The copy shares everything else, and cmd is only read.
func mapContent(cmd *modulev1.Command, replace func(*modulev1.Content) *modulev1.Content) *modulev1.Command {
	own := cmd.ProtoReflect().Descriptor().ParentFile().Package()
	var visit func(protoreflect.Message) protoreflect.Message
	visit = func(in protoreflect.Message) protoreflect.Message {
		switch m := in.Interface().(type) {
		case *modulev1.Content:
			return replace(m).ProtoReflect()
		case *modulev1.Inventory:
			return in
		}
		out := in.New()
		in.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			switch {
			case field.Message() == nil || field.IsMap() || field.Message().ParentFile().Package() != own:
				out.Set(field, value)
			case field.IsList():
				list := out.Mutable(field).List()
				for i := range value.List().Len() {
					list.Append(protoreflect.ValueOfMessage(visit(value.List().Get(i).Message())))
				}
			default:
				out.Set(field, protoreflect.ValueOfMessage(visit(value.Message())))
			}
			return true
		})
		return out
	}
	return visit(cmd.ProtoReflect()).Interface().(*modulev1.Command)
}

// leaveOut returns cmd without the data that the agent should have, and that
// content by digest, in case the agent asks for it.
func leaveOut(cmd *modulev1.Command, sent *cache[struct{}]) (*modulev1.Command, map[string]*modulev1.Content) {
	var all []*modulev1.Content
	omitted := map[string]*modulev1.Content{}
	lean := mapContent(cmd, func(content *modulev1.Content) *modulev1.Content {
		if !addressed(content) || len(content.GetData()) == 0 {
			return content
		}
		all = append(all, content)
		if _, ok := sent.get(content.GetDigest()); !ok {
			return content
		}
		omitted[content.GetDigest()] = content
		return &modulev1.Content{Digest: content.GetDigest()}
	})
	// Only now, or a large command would push out what its own end needs.
	for _, content := range all {
		sent.put(content, struct{}{})
	}
	return lean, omitted
}

// supply answers an agent that lacks some of what was left out.
func supply(missing *agentv1.Missing, omitted map[string]*modulev1.Content) (*agentv1.Request, error) {
	if len(missing.GetDigests()) == 0 {
		return nil, violation("it asks for no content")
	}
	found := &agentv1.Supply{}
	for _, name := range missing.GetDigests() {
		content, ok := omitted[name]
		if !ok {
			return nil, problem.New(problem.ContentMissing, "the agent asks for content %.80q, which the command did not leave out", name)
		}
		delete(omitted, name)
		found.Contents = append(found.Contents, content)
	}
	return &agentv1.Request{Body: &agentv1.Request_Supply{Supply: found}}, nil
}

// restore returns cmd with all its data, each piece checked against its digest.
// It calls fetch at most once, for what the cache lacks.
func restore(cmd *modulev1.Command, held *cache[*modulev1.Content], fetch func(*agentv1.Missing) (*agentv1.Supply, error)) (*modulev1.Command, error) {
	var all, fresh []*modulev1.Content
	missing, gaps := &agentv1.Missing{}, map[string][]*modulev1.Content{}
	empty := digest.Of(nil)
	whole := mapContent(cmd, func(content *modulev1.Content) *modulev1.Content {
		name := content.GetDigest()
		if !addressed(content) || name == empty {
			return content
		}
		all = append(all, content)
		if len(content.GetData()) > 0 {
			fresh = append(fresh, content)
		} else if known, _ := held.get(name); known.GetDigest() == name {
			content.Data = known.GetData()
		} else if gaps[name] = append(gaps[name], content); len(gaps[name]) == 1 {
			missing.Digests = append(missing.Digests, name)
		}
		return content
	})

	if len(gaps) > 0 {
		supplied, err := fetch(missing)
		if err != nil {
			return nil, err
		}
		for _, content := range supplied.GetContents() {
			for _, gap := range gaps[content.GetDigest()] {
				gap.Data = content.GetData()
			}
			delete(gaps, content.GetDigest())
			fresh = append(fresh, content)
		}
		if len(gaps) > 0 {
			return nil, problem.New(problem.ContentMissing, "the server did not supply %d pieces of the command's content", len(gaps))
		}
	}
	for _, content := range fresh {
		if digest.Of(content.GetData()) != content.GetDigest() {
			return nil, problem.New(problem.Invalid, "content of the command does not match its digest %s", content.GetDigest())
		}
	}
	for _, content := range all {
		held.put(content, &modulev1.Content{Digest: content.GetDigest(), Data: content.GetData()})
	}
	return whole, nil
}
