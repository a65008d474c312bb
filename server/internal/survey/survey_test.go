package survey

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// simulated is a cluster that, like a real one, leaves out the capabilities that are known.
type simulated struct {
	module.Reader
	serves *modulev1.Capabilities
	sent   int
}

func (c *simulated) Inspect(_ context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	if known := req.GetKnownCapabilities(); known != "" && known == c.serves.GetDigest() {
		return &modulev1.Inspection{Capabilities: &modulev1.Capabilities{Digest: known}}, nil
	}
	c.sent++
	return &modulev1.Inspection{Capabilities: proto.CloneOf(c.serves)}, nil
}

func TestRememberedCapabilitiesAreCurrentOwnAndBounded(t *testing.T) {
	s, clusters := New(nil, nil), map[string]*simulated{"a": {}, "b": {}, "large": {}}
	inspect := func(name, digest, version string, wantSent int) {
		t.Helper()
		cluster := clusters[name]
		cluster.serves = &modulev1.Capabilities{Digest: digest, Version: version}
		situation, err := s.Inspect(t.Context(), cluster, &flotillav1.ReleaseRef{Cluster: name})
		if err != nil {
			t.Fatal(err)
		}
		if got := situation.Inspection.GetCapabilities().GetVersion(); got != version || cluster.sent != wantSent {
			t.Fatalf("%s has %.20q, sent %d times; want %.20q and %d", name, got, cluster.sent, version, wantSent)
		}
	}
	inspect("a", "one", "v1", 1)
	inspect("b", "one", "another", 1)
	inspect("a", "one", "v1", 1)
	inspect("a", "two", "v2", 2)
	inspect("b", "", "v3", 2)
	inspect("b", "", "v4", 3)
	inspect("large", "one", strings.Repeat("x", capabilitiesBytes), 1)
	inspect("a", "two", "v2", 3)
}
