package records

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// checkRights fails if the identity that is acted as could change the release's
// objects, and then not its records.
func (s Store) checkRights(ctx context.Context, cmd *modulev1.Command, infos []*modulev1.HelmRecordInfo) error {
	user, verb := kube.ActorOf(ctx).User, "create"
	switch writes := cmd.GetHelm().GetWrite() != nil; {
	case user == "", cmd.GetCompare().GetDrift(), !writes && len(infos) == 0:
		return nil
	case !writes && len(cmd.GetHelm().GetKeep()) > 0:
		return nil
	case !writes:
		verb = "delete"
	case find(infos, cmd.GetRevision().GetNumber()) != nil:
		verb = "update"
	}
	namespace := cmd.GetRelease().GetNamespace()
	allowed, err := s.Kube.Allowed(ctx, authorizationv1.ResourceAttributes{Verb: verb, Resource: "secrets", Namespace: namespace})
	if err != nil || allowed {
		return err
	}
	return problem.New(problem.PermissionDenied, "permission denied: user %q cannot %s Secrets in namespace %s, which Helm's records of release %s are: grant that, or install with --helm-record=false",
		user, verb, namespace, cmd.GetRelease().GetName())
}
