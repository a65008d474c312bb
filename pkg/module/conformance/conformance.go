// Package conformance tests that an implementation of module.Cluster keeps the
// contract, whatever lies between it and Kubernetes.
package conformance

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/moduletest"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// Run runs the suite, and returns when it has ended. Config is an administrator's
// access to the API server that cluster acts on. No controller may be running:
// the suite finishes Jobs itself. It leaves namespaces and CRDs behind, under
// names that no other run has. It names no Caller: see RunCaller.
func Run(t *testing.T, cluster module.Cluster, config *rest.Config) {
	t.Run("conformance", func(t *testing.T) {
		for name, test := range map[string]func(*moduletest.Release){
			"the verbs":                 verbs,
			"events":                    events,
			"a 20 MB plan":              largePlan,
			"a dry run":                 dryRun,
			"diffs":                     diffs,
			"diffs of Secrets":          diffsOfSecrets,
			"diffs of exceptions":       diffsOfExceptions,
			"diffs after Helm 3":        diffsAfterHelm3,
			"diffs of what is to come":  diffsOfWhatIsToCome,
			"the basis":                 basis,
			"held fields":               heldFields,
			"Helm's records":            helmRecords,
			"force_replace":             forceReplace,
			"refuse_conflicts":          refuseConflicts,
			"take_ownership":            takeOwnership,
			"recreate_immutable":        recreateImmutable,
			"cleanup_on_fail":           cleanupOnFail,
			"skip_validation":           skipValidation,
			"a restart":                 restart,
			"a new namespace":           createNamespace,
			"crds":                      crds,
			"cascade and wait":          cascade,
			"a timeout":                 timeout,
			"an older fence":            olderFence,
			"a higher fence":            higherFence,
			"a repeat joins":            join,
			"a repeat gets the result":  storedResult,
			"an interrupted command":    resume,
			"a hook that vanished":      vanishedHook,
			"cancelling":                cancel,
			"cancelling before a start": cancelUnstarted,
			"status":                    status,
			"capabilities":              capabilities,
			"lookup":                    lookup,
			"marks":                     marks,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(moduletest.New(t, cluster, config))
			})
		}
	})
}
