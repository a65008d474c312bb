// Package confine holds work to the namespaces of the user who asked for it. It
// does so on the server, before anything is sent, so it holds with any agent.
package confine

import (
	"cmp"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Cluster stands, among namespaces, for all of them and for what is in none.
const Cluster = "*"

// Founder is the user of the first token, whose work all is that has no mandate.
const Founder = "admin"

// Server is the actor of the operations that the server starts itself. No token has its name.
const Server = "flotilla-server"

// Limited reports whether a mandate is for less than its whole cluster.
func Limited(mandate *storev1.Mandate) bool { return len(mandate.GetNamespaces()) > 0 }

// Allows reports whether a mandate holds in a namespace, which may be Cluster.
func Allows(mandate *storev1.Mandate, namespace string) bool {
	return !Limited(mandate) || slices.Contains(mandate.GetNamespaces(), namespace)
}

// Covers reports whether a mandate holds wherever a revision, which may be nil, reaches.
func Covers(mandate *storev1.Mandate, revision *storev1.Revision) bool {
	return !slices.ContainsFunc(Reach(revision), func(namespace string) bool { return !Allows(mandate, namespace) })
}

// Within returns a commission's mandate in one cluster.
func Within(commission *storev1.Commission, cluster string) *storev1.Mandate {
	mandate := &storev1.Mandate{User: commission.GetUser(), Groups: commission.GetGroups()}
	for _, limit := range commission.GetLimits() {
		if slices.Contains(limit.GetClusters(), cluster) {
			mandate.Namespaces = limit.GetNamespaces()
		}
	}
	return mandate
}

// Caller returns what a module is told of a mandate.
func Caller(mandate *storev1.Mandate, serviceAccount string) *modulev1.Caller {
	return &modulev1.Caller{User: cmp.Or(mandate.GetUser(), Founder), Groups: mandate.GetGroups(), ServiceAccount: serviceAccount}
}

// Author returns the caller for work that the server starts on a revision.
func Author(revision *storev1.Revision) *modulev1.Caller {
	return Caller(revision.GetAuthor(), revision.GetSummary().GetServiceAccount())
}

// Inherit marks a revision that was taken in from Helm's record. Anyone who can
// write Secrets in its namespace may have made that, so until it is adopted the
// server writes nothing for it that such a user could not. Helm carries values
// over, so it reaches as far as the revision before it.
func Inherit(imported, previous *storev1.Revision) {
	summary, author := imported.GetSummary(), previous.GetAuthor()
	summary.ServiceAccount = previous.GetSummary().GetServiceAccount()
	summary.Reach, imported.ValuesReach = Reach(previous), previous.GetValuesReach()
	imported.Author = &storev1.Mandate{User: author.GetUser(), Groups: author.GetGroups(), Namespaces: []string{summary.GetRelease().GetNamespace()}}
	imported.Unvouched = true
}

// Reach returns where, besides its own namespace, a revision's content may have come from.
func Reach(revision *storev1.Revision) []string {
	// Nobody noted what such a revision looked up, and it has no copy in its namespace.
	if revision != nil && revision.GetAuthor() == nil && revision.GetHelmRecordUid() == "" {
		return []string{Cluster}
	}
	return revision.GetSummary().GetReach()
}

// Beyond returns the namespaces other than a release's own, sorted and each once.
func Beyond(release *flotillav1.ReleaseRef, namespaces ...[]string) []string {
	all := slices.DeleteFunc(slices.Concat(namespaces...), func(namespace string) bool { return namespace == release.GetNamespace() })
	if slices.Contains(all, Cluster) {
		return []string{Cluster}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
