package access

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// known takes a caller for whoever the context says.
type known struct{}

func (known) Identify(ctx context.Context) (auth.User, error) {
	if user := auth.CallingUser(ctx); user.Name != "" {
		return user, nil
	}
	return auth.User{}, problem.New(problem.Unauthenticated, "the call has no token")
}

func TestEveryRPCHasAPermission(t *testing.T) {
	guard, unmatched := NewGuard(known{}), permissions()
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := fullName(service.Methods().Get(j))
				if _, ok := unmatched[method]; !ok {
					t.Errorf("%s is not in the table of permissions", method)
				}
				delete(unmatched, method)
				if _, err := guard.Admit(t.Context(), method); (err == nil) != (method == agentv1.AgentService_Enrol_FullMethodName) {
					t.Errorf("%s without a credential: %v", method, err)
				}
			}
		}
	}
	for method := range unmatched {
		t.Errorf("%s is in the table, but is no RPC", method)
	}
}

func fullName(method protoreflect.MethodDescriptor) string {
	return fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
}

func TestRoles(t *testing.T) {
	guard := NewGuard(known{})
	// Each role may call one more of these.
	methods := []string{
		flotillav1.ReleaseService_ListReleases_FullMethodName,
		flotillav1.ReleaseService_InstallRelease_FullMethodName,
		flotillav1.ClusterService_AddCluster_FullMethodName,
		"/flotilla.v1.ReleaseService/Unlisted",
	}
	for role := range flotillav1.Role_ROLE_ADMIN + 1 {
		caller := auth.WithUser(t.Context(), auth.User{Name: "someone", Grants: []*flotillav1.Grant{{Role: role}}})
		for i, method := range methods {
			ctx, err := guard.Admit(caller, method)
			if i < int(role) && (err != nil || auth.Actor(ctx) != "someone") {
				t.Errorf("%s may not call %s: %v", role, method, err)
			}
			if i >= int(role) && (!problem.Is(err, problem.PermissionDenied) || !strings.Contains(err.Error(), "permission denied")) {
				t.Errorf("%s calling %s: %v", role, method, err)
			}
		}
		if _, err := guard.Admit(caller, agentv1.AgentService_Connect_FullMethodName); !problem.Is(err, problem.Unauthenticated) {
			t.Errorf("%s posing as an agent: %v", role, err)
		}
	}
}
