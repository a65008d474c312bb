package auth

import (
	"context"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/timestamppb"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T) *store.Store {
	s := must(store.Open(t.Context(), store.Config{Driver: store.Memory}))
	t.Cleanup(func() { s.Close() })
	return s
}

func bearing(t *testing.T, token string) context.Context {
	return metadata.NewIncomingContext(t.Context(), metadata.Pairs("authorization", "Bearer "+token))
}

func TestEveryRPCHasAPermission(t *testing.T) {
	guard, unmatched := NewGuard(NewTokens(newStore(t))), permissions()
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
	tokens := NewTokens(newStore(t))
	guard := NewGuard(tokens)
	// Each role may call one more of these.
	methods := []string{
		flotillav1.ReleaseService_ListReleases_FullMethodName,
		flotillav1.ReleaseService_InstallRelease_FullMethodName,
		flotillav1.ClusterService_AddCluster_FullMethodName,
		"/flotilla.v1.ReleaseService/Unlisted",
	}
	for role := range storev1.Role_ROLE_ADMIN + 1 {
		caller := bearing(t, must(tokens.Create(t.Context(), "someone", role)))
		for i, method := range methods {
			ctx, err := guard.Admit(caller, method)
			if i < int(role) && (err != nil || Actor(ctx) != "someone") {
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

func TestWrongTokens(t *testing.T) {
	tokens := NewTokens(newStore(t))
	good := must(tokens.Create(t.Context(), "a", storev1.Role_ROLE_ADMIN))
	expired := must(tokens.Create(t.Context(), "b", storev1.Role_ROLE_ADMIN))
	must(tokens.table.Update(t.Context(), must(tokens.Verify(t.Context(), expired)).GetId(), func(token *storev1.Token) error {
		token.Expires = timestamppb.New(time.Now().Add(-time.Second))
		return nil
	}))
	foreign := must(NewTokens(newStore(t)).Create(t.Context(), "a", storev1.Role_ROLE_ADMIN))
	const secret = 26
	for _, text := range []string{"", "x", good + "a", good[:len(good)-secret] + foreign[len(foreign)-secret:], foreign, expired} {
		_, err := tokens.Verify(t.Context(), text)
		if !problem.Is(err, problem.Unauthenticated) || len(text) > secret && strings.Contains(err.Error(), text[len(text)-secret:]) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestServerCertificateStaysValidUnderOneAuthority(t *testing.T) {
	s := newStore(t)
	synctest.Test(t, func(t *testing.T) {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(must(LoadAuthority(t.Context(), s)).PEM()))
		config := must(must(LoadAuthority(t.Context(), s)).ServerTLS([]string{"flotilla.example", "127.0.0.1"}))
		for range 12 {
			leaf := must(x509.ParseCertificate(must(config.GetCertificate(nil)).Certificate[0]))
			for _, host := range []string{"flotilla.example", "127.0.0.1"} {
				if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: time.Now().Add(serverLifetime / 3)}); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(serverLifetime / 4)
		}
	})
}
