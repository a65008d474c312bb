package helmrecord

import (
	"maps"
	"strconv"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Labels returns a revision's labels together with Helm's own, as Helm's
// selectors and "get metadata" see them.
func Labels(r *flotillav1.Revision) map[string]string {
	labels := map[string]string{
		"name":    r.GetRelease().GetName(),
		"owner":   "helm",
		"status":  StatusName(r.GetStatus()),
		"version": strconv.Itoa(int(r.GetNumber())),
	}
	maps.Copy(labels, r.GetLabels())
	return labels
}
