// Package label words the values of enums for metrics, spans and webhooks.
package label

import (
	"strings"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Of returns a value's name in lower case, without that of its enum:
// ROLLOUT_STATE_PARTLY_UNDONE is "partly_undone". Values of a newer peer are
// all "unspecified", so that they can't add series without bound.
func Of(value protoreflect.Enum) string {
	enum := value.Descriptor()
	known := enum.Values().ByNumber(value.Number())
	if known == nil {
		return "unspecified"
	}
	name := string(known.Name())
	for _, r := range enum.Name() {
		if unicode.IsUpper(r) {
			_, name, _ = strings.Cut(name, "_")
		}
	}
	return strings.ToLower(name)
}

// All returns the labels of an enum's values, but for the unspecified one.
func All[E interface {
	~int32
	protoreflect.Enum
}]() (labels []string) {
	values := E(0).Descriptor().Values()
	for i := 1; i < values.Len(); i++ {
		labels = append(labels, Of(E(values.Get(i).Number())))
	}
	return labels
}
