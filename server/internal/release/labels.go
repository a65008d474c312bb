package release

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// reservedLabels are those that Helm sets on its records.
var reservedLabels = []string{"name", "owner", "status", "version", "createdAt", "modifiedAt"}

// CheckLabels refuses labels that Helm's record could not carry.
func CheckLabels(labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if slices.Contains(reservedLabels, key) {
			return problem.New(problem.Invalid, "the label %q is reserved, as are all of %s", key, strings.Join(reservedLabels, ", "))
		}
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(faults) > 0 {
			return problem.New(problem.Invalid, "the label %q: %s", key, faults[0])
		}
	}
	return nil
}

// MergeLabels returns the earlier labels with the later ones over them. The
// value "null" removes a label.
func MergeLabels(earlier, later map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, earlier)
	maps.Copy(merged, later)
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "null" })
	return merged
}
