package doctor

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/client-go/util/cert"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func want(t *testing.T, f Finding, status Status, text string) {
	t.Helper()
	if f.Status != status || (f.Remedy == "") != (status == OK) || !strings.Contains(f.Detail+"; "+f.Remedy, text) {
		t.Errorf("got %+v, want %s with %q", f, status, text)
	}
}

func TestSkewNamesWhoIsBehind(t *testing.T) {
	want(t, cliVersion("v0.3.0", "v0.3.0"), OK, "v0.3.0")
	want(t, cliVersion("v0.4.0", "v0.3.0"), Warning, "init --upgrade")
	want(t, cliVersion("v0.1.0", "v0.3.0"), Failure, "install the CLI of version v0.3.0")

	findings := agentVersions([]*flotillav1.Cluster{
		{Name: "same", AgentVersion: "v0.3.0"}, {Name: "pending"}, {Name: "ancient", AgentVersion: "v0.1.0"},
		{Name: "a", AgentVersion: "v0.2.1"}, {Name: "b", AgentVersion: "v0.2.1"}, {Name: "ahead", AgentVersion: "v0.4.0"},
	}, "v0.3.0")
	if len(findings) != 3 {
		t.Fatalf("got %+v", findings)
	}
	want(t, findings[0], Failure, "--kube-context")
	want(t, findings[1], Warning, "in a, b; run flotilla cluster upgrade")
	want(t, findings[2], Warning, "upgrade the server")
}

func TestClientCertificateMayFollowItsKey(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	findings := ownCertificates(client.Config{ClientCert: string(key) + string(chain)}, time.Now())
	if len(findings) != 1 {
		t.Fatalf("got %+v", findings)
	}
	want(t, findings[0], OK, "is valid for")
}

func TestCertificatesWarnAMonthAhead(t *testing.T) {
	now := time.Now()
	after := func(days int) Finding {
		return serverCertificates([]*flotillav1.Certificate{{
			Use: flotillav1.CertificateUse_CERTIFICATE_USE_OPERATOR, Subject: "CN=hub", Expires: timestamppb.New(now.UTC().AddDate(0, 0, days)),
		}}, now)[0]
	}
	want(t, after(31), OK, "CN=hub")
	want(t, after(29), Warning, "expires in 29d")
	want(t, after(-3), Failure, "expired 3d ago")
}

func TestOfflineClustersOnlyWarn(t *testing.T) {
	findings := presence([]*flotillav1.Cluster{
		{Name: "here", State: flotillav1.ClusterState_CLUSTER_STATE_ONLINE}, {Name: "ship", State: flotillav1.ClusterState_CLUSTER_STATE_OFFLINE},
	})
	want(t, findings[0], OK, "1 of 2")
	want(t, findings[1], Warning, "offline: ship")
}
