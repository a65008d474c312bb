package daemon

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// faulty stands for the engine's services.
type faulty struct {
	flotillav1.UnimplementedReleaseServiceServer
}

func (faulty) GetVersion(ctx context.Context, _ *flotillav1.GetVersionRequest) (*flotillav1.GetVersionResponse, error) {
	return &flotillav1.GetVersionResponse{Version: auth.CallingUser(ctx).Name}, nil
}

func (faulty) ListReleases(context.Context, *flotillav1.ListReleasesRequest) (*flotillav1.ListReleasesResponse, error) {
	panic("hunter2")
}

func withFaulty(d *daemon) { flotillav1.RegisterReleaseServiceServer(d.grpc, faulty{}) }

func call(t *testing.T, conn *grpc.ClientConn, method string) error {
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, method)
	if err != nil {
		return err
	}
	_ = stream.SendMsg(&emptypb.Empty{}) // RecvMsg says why it failed.
	return stream.RecvMsg(&emptypb.Empty{})
}

func TestOnlyUsersMayCallUsersMethods(t *testing.T) {
	r := newRig(t, withFaulty)
	stranger, agent := r.dial(), r.dial(r.enrol("a"))
	for service, info := range r.grpc.GetServiceInfo() {
		for _, m := range info.Methods {
			method, callers := "/"+service+"/"+m.Name, []*grpc.ClientConn{stranger, agent}
			switch method {
			case agentv1.AgentService_Enrol_FullMethodName:
				continue
			case agentv1.AgentService_Connect_FullMethodName:
				callers = callers[:1]
			}
			for _, conn := range callers {
				if err := call(t, conn, method); status.Code(err) != codes.Unauthenticated {
					t.Errorf("%s: %v", method, err)
				}
			}
		}
	}
}

func TestCertificatesAreForOneServerAndOneUse(t *testing.T) {
	r := newRig(t)
	own, err := x509.ParseCertificate(r.enrol("a").Certificate[0])
	check(t, err)
	if _, err := own.Verify(x509.VerifyOptions{Roots: r.secure().RootCAs}); err == nil || len(own.DNSNames) > 0 {
		t.Error("an agent could pose as the server")
	}
	if err := call(t, r.dial(newRig(t).enrol("a")), agentv1.AgentService_Connect_FullMethodName); status.Code(err) != codes.Unavailable {
		t.Errorf("another server's certificate: %v", err)
	}
}

func TestPanicFailsOneCall(t *testing.T) {
	r := newRig(t, withFaulty)
	_, err := r.admin.Releases().ListReleases(t.Context(), &flotillav1.ListReleasesRequest{})
	if !problem.Is(err, problem.Internal) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the panic became %v", err)
	}
	if actor, err := r.admin.Releases().GetVersion(t.Context(), &flotillav1.GetVersionRequest{}); actor.GetVersion() != "admin" {
		t.Errorf("the next call was by %q: %v", actor.GetVersion(), err)
	}
}

func TestListClustersPagesThroughASelection(t *testing.T) {
	r := newRig(t)
	for i, name := range strings.Fields("g f e d c b a") {
		labels := map[string]string{"tier": []string{"edge", "core"}[i%2]}
		_, err := r.admin.Clusters().AddCluster(t.Context(), &flotillav1.AddClusterRequest{Name: name, Labels: labels})
		check(t, err)
	}
	var pages []string
	for request := (&flotillav1.ListClustersRequest{Selector: "tier in (edge)", PageSize: 2}); len(pages) == 0 || request.PageToken != ""; {
		response, err := r.admin.Clusters().ListClusters(t.Context(), request)
		check(t, err)
		page := ""
		for _, cluster := range response.GetClusters() {
			page += cluster.GetName()
		}
		pages, request.PageToken = append(pages, page), response.GetNextPageToken()
	}
	if !slices.Equal(pages, []string{"ac", "eg"}) {
		t.Errorf("the pages are %q", pages)
	}
	if _, err := r.admin.Clusters().ListClusters(t.Context(), &flotillav1.ListClustersRequest{Selector: "tier in edge"}); !problem.Is(err, problem.Invalid) {
		t.Errorf("a malformed selector: %v", err)
	}
}
