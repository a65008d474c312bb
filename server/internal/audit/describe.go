package audit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// mostItems is how many items of a list of messages are described.
const mostItems = 4

// Call returns the entry for a call of an RPC, given its full name.
func Call(method string) *flotillav1.AuditEntry {
	var action strings.Builder
	for i, r := range method[strings.LastIndex(method, "/")+1:] {
		if unicode.IsUpper(r) && i > 0 {
			action.WriteByte('-')
		}
		action.WriteRune(unicode.ToLower(r))
	}
	return &flotillav1.AuditEntry{Action: action.String(), Details: map[string]string{}}
}

// Request adds to an entry what a request is about. Only fields with the names
// listed here are taken, so a new one that holds a secret can't slip in.
func Request(entry *flotillav1.AuditEntry, request proto.Message) {
	take(entry, "", request.ProtoReflect(), []protoreflect.Name{
		"id", "id_or_name", "plan_id", "name", "cluster", "namespace", "labels", "set", "remove", "reissue",
		"user", "group", "role", "clusters", "cluster_selector", "namespaces", "selector",
		"revision", "wave", "reason", "retry_failed", "skip_failed", "force", "take_ownership", "service_account", "digest",
	})
	// An ID has the key that Response gives it, so that one search finds all entries of a thing.
	kind := entry.GetAction()[strings.LastIndex(entry.GetAction(), "-")+1:]
	for _, field := range []string{"id", "plan_id"} {
		if id, ok := entry.GetDetails()[field]; ok {
			delete(entry.GetDetails(), field)
			entry.Details[kind+".id"] = id
		}
	}
	if ref := ReleaseIn(request); ref != nil {
		entry.Cluster, entry.Namespace, entry.Release = ref.GetCluster(), ref.GetNamespace(), ref.GetName()
		return
	}
	cluster := "cluster"
	if strings.Contains(string(proto.MessageName(request).Name()), "Cluster") {
		cluster = "name"
	}
	entry.Cluster, entry.Namespace = entry.GetDetails()[cluster], entry.GetDetails()["namespace"]
	delete(entry.GetDetails(), cluster)
	delete(entry.GetDetails(), "namespace")
}

// Response adds the IDs of what a call has made, and what a binding that it has removed gave.
func Response(entry *flotillav1.AuditEntry, response proto.Message) {
	switch r := response.(type) {
	case interface {
		GetUpdate() *flotillav1.OperationUpdate
	}:
		entry.Outcome, entry.Details["operation.id"] = flotillav1.AuditOutcome_AUDIT_OUTCOME_ACCEPTED, r.GetUpdate().GetOperation().GetId()
	case *flotillav1.DeleteBindingResponse:
		take(entry, "", r.ProtoReflect(), []protoreflect.Name{"user", "group", "role", "clusters", "cluster_selector", "namespaces"})
	default:
		take(entry, "", r.ProtoReflect(), []protoreflect.Name{"id"})
	}
}

// ReleaseIn returns the one release that a request is about, or nil.
func ReleaseIn(request proto.Message) *flotillav1.ReleaseRef {
	if preview, ok := request.(*flotillav1.PreviewReleaseRequest); ok {
		change := preview.GetChange().ProtoReflect()
		verb := change.WhichOneof(change.Descriptor().Oneofs().ByName("request"))
		if verb == nil {
			return nil
		}
		request = change.Get(verb).Message().Interface()
	}
	if holder, ok := request.(interface{ GetRelease() *flotillav1.ReleaseRef }); ok {
		return holder.GetRelease()
	}
	return nil
}

func take(entry *flotillav1.AuditEntry, prefix string, m protoreflect.Message, names []protoreflect.Name) {
	for field, value := range m.Range {
		path := prefix + string(field.Name())
		switch {
		case field.Message() == nil || field.IsMap():
			if slices.Contains(names, field.Name()) {
				entry.Details[path] = text(field, value)
			}
		case field.IsList():
			for i := range min(value.List().Len(), mostItems) {
				take(entry, fmt.Sprintf("%s.%d.", path, i), value.List().Get(i).Message(), names)
			}
		// The entry has fields for the release that a request is about.
		case field.Name() != "release" || strings.HasPrefix(prefix, "releases."):
			take(entry, path+".", value.Message(), names)
		}
	}
}

func text(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	var items []string
	switch {
	case field.IsMap():
		for key, item := range value.Map().Range {
			items = append(items, key.String()+"="+item.String())
		}
		slices.Sort(items)
	case field.IsList():
		for i := range value.List().Len() {
			items = append(items, value.List().Get(i).String())
		}
	case field.Enum() != nil && field.Enum().Values().ByNumber(value.Enum()) != nil:
		_, name, _ := strings.Cut(string(field.Enum().Values().ByNumber(value.Enum()).Name()), "_")
		return strings.ToLower(name)
	default:
		return value.String()
	}
	return strings.Join(items, ",")
}
