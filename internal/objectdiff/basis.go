package objectdiff

import (
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// CheckBasis returns problem.Stale if an object is not as a plan's diff found it.
func CheckBasis(cluster string, planned, now *modulev1.Basis) error {
	was := map[manifest.ID]string{}
	for _, entry := range planned.GetEntries() {
		was[manifest.IDOf(entry.GetRef())] = entry.GetDigest()
	}
	for _, entry := range now.GetEntries() {
		id, happened := manifest.IDOf(entry.GetRef()), "changed"
		switch {
		case entry.GetDigest() == was[id]:
			continue
		case entry.GetDigest() == "":
			happened = "deleted"
		case was[id] == "":
			happened = "created"
		}
		return problem.New(problem.Stale, "%s in cluster %s has been %s since the plan", id, cluster, happened)
	}
	return nil
}
