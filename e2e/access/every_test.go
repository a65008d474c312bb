package access_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// TestNoRPCServesAnOutsider aims every RPC at a release, its cluster, operation,
// plan and rollout, as an admin of another namespace. A new RPC is found by
// itself, and must refuse unless it is listed here as giving a filtered answer.
func TestNoRPCServesAnOutsider(t *testing.T) {
	s := newScene(t)
	plan := id(s.Flotilla, "plan", "guarded", s.chart())
	rollout := id(s.root, "apply", plan)
	s.Flotilla.OK("suspend", "guarded")
	ids := map[protoreflect.Name]string{
		"PlanService": plan, "RolloutService": rollout, "OperationService": fleettest.JSON[[]struct{ ID string }](s.Flotilla, "operation", "list")[0].ID,
		"AccessService": id(s.root, "access", "grant", "--user", "cert:guarded", "--role", "viewer", "-n", s.Namespace),
	}
	answers := strings.Fields(`GetVersion WhoAmI CreateTicket ListCertificates CheckAccess UploadContent GetCluster ListClusters
		ListReleases ListAdoptable ListOperations ListDrift ListRollouts ListBindings ListAuditEntries`)

	outsider := s.token("admin", "--cluster", s.Cluster.Name, "-n", s.other.Namespace)
	uploaded, err := s.dial(outsider).Upload(t.Context(), []byte("anything"))
	fleettest.Check(t, err)
	ref, chart := &flotillav1.ReleaseRef{Cluster: s.Cluster.Name, Namespace: s.Namespace, Name: "guarded"}, &flotillav1.ChartInput{Digest: uploaded}
	aim := func(method protoreflect.MethodDescriptor) proto.Message {
		request := dynamicpb.NewMessage(method.Input())
		for name, value := range map[protoreflect.Name]any{
			"release": ref, "name": s.Cluster.Name, "cluster": s.Cluster.Name, "id": ids[method.Parent().Name()], "plan_id": plan, "chart": chart,
			"change":  &flotillav1.Change{Request: &flotillav1.Change_Uninstall{Uninstall: &flotillav1.UninstallReleaseRequest{Release: ref}}},
			"binding": &flotillav1.Binding{User: "cert:me", Grant: &flotillav1.Grant{Role: flotillav1.Role_ROLE_VIEWER, Namespaces: []string{s.Namespace}}},
		} {
			field := method.Input().Fields().ByName(name)
			if m, ok := value.(proto.Message); ok && field != nil && field.Message() != nil {
				request.Set(field, protoreflect.ValueOfMessage(m.ProtoReflect()))
			} else if !ok && field != nil {
				request.Set(field, protoreflect.ValueOf(value))
			}
		}
		if method.Name() == "CreatePlan" {
			return &flotillav1.CreatePlanRequest{Releases: []*flotillav1.ReleaseSpec{{
				Targets: &flotillav1.Targets{Clusters: []string{s.Cluster.Name}},
				Upgrade: &flotillav1.UpgradeReleaseRequest{Release: &flotillav1.ReleaseRef{Namespace: s.Namespace, Name: "guarded"}, Chart: chart},
			}}}
		}
		return request
	}

	call, called := s.caller(outsider), 0
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := 0; file.Package() == "flotilla.v1" && i < file.Services().Len(); i++ {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				method := methods.Get(j)
				if method.Name() == "CreateTicket" {
					continue // It only carries the caller's own credential over to a browser.
				}
				answer, err := call(method, aim(method))
				called++
				if !slices.Contains(answers, string(method.Name())) {
					s.want(string(method.Name()), problem.ReasonOf(err), problem.PermissionDenied)
				} else if err != nil {
					t.Errorf("%s: %v", method.Name(), err)
				}
				s.lacks(answer, "guarded", s.Namespace)
			}
		}
	}
	s.want("enough RPCs were found", called > 40, true)
	s.WantHistory("guarded", "1 deployed")
}

// caller returns a way to make any call, which gives the first answer as text.
func (s scene) caller(u user) func(protoreflect.MethodDescriptor, proto.Message) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(u.config.CACert))
	conn, err := grpc.NewClient("passthrough:///"+u.config.Server, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots})))
	fleettest.Check(s.T, err)
	s.Cleanup(func() { conn.Close() })
	ctx := metadata.AppendToOutgoingContext(s.Context(), "authorization", "Bearer "+u.config.Token)
	return func(method protoreflect.MethodDescriptor, request proto.Message) (string, error) {
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
		fleettest.Check(s.T, err)
		if err := errors.Join(stream.SendMsg(request), stream.CloseSend()); !errors.Is(err, io.EOF) {
			fleettest.Check(s.T, err)
		}
		answer := dynamicpb.NewMessage(method.Output())
		err = stream.RecvMsg(answer)
		return prototext.Format(answer), problem.FromStatus(err)
	}
}
