package access

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
	"k8s.io/apimachinery/pkg/labels"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// known takes a caller for whoever the context says.
type known struct{}

func (known) Identify(ctx context.Context) (auth.User, error) {
	if user := auth.CallingUser(ctx); user.Name != "" {
		return user, nil
	}
	return auth.User{}, problem.New(problem.Unauthenticated, "the call has no token")
}

func fleet(_ context.Context, cluster string) (labels.Set, error) {
	switch cluster {
	case "prod", "dev":
		return labels.Set{"env": cluster}, nil
	case "bare":
		return nil, nil
	case "unreadable":
		return nil, problem.New(problem.Storage, "the store is down")
	}
	return nil, problem.New(problem.ClusterNotFound, "no such cluster")
}

type rig struct {
	*Guard
	t *testing.T
}

func newRig(t *testing.T) rig {
	s, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
	if err != nil {
		t.Fatal(err)
	}
	log := audit.Start(s, 0, hclog.NewNullLogger())
	t.Cleanup(func() {
		log.Stop(context.Background())
		s.Close()
	})
	return rig{NewGuard(Parts{Users: known{}, Bindings: NewBindings(s), Labels: fleet, Audit: log}), t}
}

// call makes a call, as a stranger if grant is nil, to a method that only runs body.
func (r rig) call(method string, grant *flotillav1.Grant, body func(context.Context)) error {
	ctx := r.t.Context()
	if grant != nil {
		ctx = auth.WithUser(ctx, auth.User{Name: "someone", Grants: []*flotillav1.Grant{grant}})
	}
	_, err := r.Unary(ctx, &emptypb.Empty{}, &grpc.UnaryServerInfo{FullMethod: method}, func(ctx context.Context, _ any) (any, error) {
		body(ctx)
		return &emptypb.Empty{}, nil
	})
	return err
}

func (r rig) entries() []*flotillav1.AuditEntry {
	page, err := r.parts.Audit.List(r.t.Context(), &flotillav1.ListAuditEntriesRequest{}, func(*flotillav1.AuditEntry) bool { return true })
	if err != nil {
		r.t.Fatal(err)
	}
	return page.GetEntries()
}

func everyRPC() map[string]protoreflect.MethodDescriptor {
	all, served := map[string]protoreflect.MethodDescriptor{}, regexp.MustCompile(`^(flotilla|grpc\.health|grpc\.reflection)\.`)
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				// Libraries link in the clients of other services, which are not served.
				if method := methods.Get(j); served.MatchString(string(file.Package())) {
					all[fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())] = method
				}
			}
		}
	}
	return all
}

func TestEveryRPCHasAPermission(t *testing.T) {
	r, unmatched := newRig(t), permissions()
	for method := range everyRPC() {
		if _, ok := unmatched[method]; !ok {
			t.Errorf("%s is not in the table of permissions", method)
		}
		delete(unmatched, method)
		if err := r.call(method, nil, func(context.Context) {}); (err == nil) != (method == agentv1.AgentService_Enrol_FullMethodName) {
			t.Errorf("%s without a credential: %v", method, err)
		}
	}
	for method := range unmatched {
		t.Errorf("%s is in the table, but is no RPC", method)
	}
	if err := r.call("/flotilla.v1.ReleaseService/Unlisted", &flotillav1.Grant{Role: Admin}, func(context.Context) {}); !problem.Is(err, problem.PermissionDenied) {
		t.Errorf("a method that is not listed: %v", err)
	}
}

func TestNoMethodCanForgetItsScope(t *testing.T) {
	r, harmless := newRig(t), []protoreflect.Name{"GetVersion", "WhoAmI", "ListCertificates", "CreateTicket"}
	for name, method := range everyRPC() {
		if method.ParentFile().Package() != "flotilla.v1" || slices.Contains(harmless, method.Name()) {
			continue
		}
		if r.call(name, &flotillav1.Grant{Role: Admin, Namespaces: []string{"shop"}}, func(context.Context) {}) == nil {
			t.Errorf("%s would answer an admin of one namespace without a check", name)
		}
	}
}

func TestOnlyReadsGoUnauditedOrAreOpenToViewers(t *testing.T) {
	for name, method := range everyRPC() {
		reads := slices.ContainsFunc(strings.Fields("Get List Watch Check WhoAmI"), func(verb string) bool { return strings.HasPrefix(string(method.Name()), verb) })
		if method.ParentFile().Package() != "flotilla.v1" || reads {
			continue
		}
		if needs := permissions()[name]; needs.role < Deployer && method.Name() != "CreateTicket" || needs.audit == refusalsOnly && method.Name() != "UploadContent" {
			t.Errorf("%s may change something, and has the permission %+v", name, needs)
		}
	}
}

func TestAChangeHasItsEntryFirst(t *testing.T) {
	r, admin := newRig(t), &flotillav1.Grant{Role: Admin}
	const method = flotillav1.ClusterService_LabelCluster_FullMethodName
	var during []*flotillav1.AuditEntry
	err := r.call(method, admin, func(context.Context) { during = r.entries() })
	after := r.entries()
	if err != nil || len(during) != 1 || during[0].GetOutcome() != flotillav1.AuditOutcome_AUDIT_OUTCOME_UNKNOWN ||
		len(after) != 1 || after[0].GetOutcome() != flotillav1.AuditOutcome_AUDIT_OUTCOME_SUCCEEDED {
		t.Errorf("during the change %v, and after it %v: %v", during, after, err)
	}

	closed, err := store.Open(t.Context(), store.Config{Driver: store.SQLite, DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	r.parts.Audit = audit.Start(closed, 0, hclog.NewNullLogger())
	r.parts.Audit.Stop(t.Context())
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	if err := r.call(method, admin, func(context.Context) { t.Error("a change ran without its entry") }); !problem.Is(err, problem.Storage) {
		t.Errorf("without an audit log: %v", err)
	}
}

func TestUnreadableLabelsFailTheCall(t *testing.T) {
	err := newRig(t).call(flotillav1.ReleaseService_ListReleases_FullMethodName, &flotillav1.Grant{Role: Viewer, ClusterSelector: "env"}, func(ctx context.Context) {
		Of(ctx).Views(&flotillav1.ReleaseRef{Cluster: "unreadable"})
	})
	if !problem.Is(err, problem.Storage) {
		t.Errorf("a list that may have lost entries gives %v", err)
	}
}
