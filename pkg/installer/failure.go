package installer

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// failure gives an error from Kubernetes its reason, and says what was being done.
func failure(err error, doing string, args ...any) error {
	doing = fmt.Sprintf(doing, args...)
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return problem.New(problem.PermissionDenied, "%s: permission denied: %w", doing, err)
	case apierrors.IsNotFound(err):
		return problem.New(problem.NotFound, "%s: %w", doing, err)
	default:
		return problem.New(problem.Unavailable, "%s: %w", doing, err)
	}
}
