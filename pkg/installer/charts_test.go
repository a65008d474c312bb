package installer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/deploy"
	"github.com/flotilla-sh/flotilla/internal/bundled"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

// rendered returns the server's objects, or those of a cluster's agent.
func rendered(t *testing.T, cluster, text string) ([]*unstructured.Unstructured, error) {
	t.Helper()
	options := Options{Namespace: "123"}
	if err := yaml.Unmarshal([]byte(text), &options.Values); err != nil {
		t.Fatal(err)
	}
	i, err := Server(nil, options)
	if cluster != "" {
		options.Values = with(options.Values, "join", "token", "token")
		i, err = Agent(nil, cluster, options)
	}
	if err != nil {
		return nil, err
	}
	return i.Manifests(t.Context())
}

func TestEveryFormIsHardenedAndCanBeDeleted(t *testing.T) {
	for _, form := range []struct{ cluster, values, args string }{
		{"", "{}", "--advertise=flotilla-server.123.svc:44134"},
		{"", "{storage: {driver: crd}, localCluster: hub, tls: {cert: c, key: k, clientCA: a, verify: true}}", "--tls-verify"},
		{"", "{storage: {driver: postgres, postgresSecret: db}, replicas: 3, nats: {url: 'nats://n:4222'}, oidc: {audience: [a, b]}}", "--oidc-audience=a --oidc-audience=b"},
		{"", "{service: {type: LoadBalancer, loadBalancerAddress: '::1'}, blobs: {store: s3, container: 'a: b', secret: s}}", "--advertise=[::1]:44134"},
		{"", "{historyMax: 1000000, extraArgs: ['--log-level=debug']}", "--history-max=1000000 --log-level=debug"},
		{"true", "{kind: DaemonSet, proxy: {url: 'http://proxy:3128'}}", "--transport=grpc"},
		{strings.Repeat("a", 63), "{namespaces: ['1', 'no'], impersonateUsers: true, releaseSelector: 'team in (a, b)'}", "--namespaces=1,no --release-selector=team in (a, b)"},
	} {
		objects, err := rendered(t, form.cluster, form.values)
		if err != nil {
			t.Fatalf("%s: %s", form.values, err)
		}
		var workload appsv1.Deployment
		for _, o := range objects[1:] {
			if !slices.ContainsFunc(kinds(), func(k kind) bool { return k.name == o.GetKind() && (k.anywhere || o.GetNamespace() == "123") }) {
				t.Errorf("%s: Delete would not find %s %s/%s", form.values, o.GetKind(), o.GetNamespace(), o.GetName())
			}
			if o.GetAPIVersion() == "apps/v1" {
				if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &workload); err != nil {
					t.Fatal(err)
				}
			}
		}
		pod := workload.Spec.Template.Spec
		c := pod.Containers[0]
		if !*pod.SecurityContext.RunAsNonRoot || !*c.SecurityContext.ReadOnlyRootFilesystem || c.LivenessProbe == nil || c.ReadinessProbe == nil || c.Resources.Limits.Memory().IsZero() {
			t.Errorf("%s: the Pod is not hardened: %v", form.values, pod)
		}
		if args := strings.Join(c.Args, " "); !strings.Contains(args, form.args) {
			t.Errorf("%s: no %q in %q", form.values, form.args, args)
		}
	}
}

func TestPodsLeaveTheirIDsToOpenShiftAndTellGoTheirLimit(t *testing.T) {
	for _, form := range []struct{ api, values, want string }{
		{"apps/v1", "{}", "user=false group=true limits=1"},
		{"security.openshift.io/v1", "{}", "user=false group=false limits=1"},
		{"apps/v1", "{podSecurityContext: {fsGroup: null}, extraEnv: [{name: GOMEMLIMIT, value: 1GiB}]}", "user=false group=false limits=1"},
	} {
		var given map[string]any
		if err := yaml.Unmarshal([]byte(form.values), &given); err != nil {
			t.Fatal(err)
		}
		i, _ := Server(nil, Options{})
		capabilities := &modulev1.Capabilities{Version: "v1.30.0", Major: "1", Minor: "30", ApiVersions: []string{form.api}}
		d, err := i.render(t.Context(), history{inspection: &modulev1.Inspection{Capabilities: capabilities}}, given)
		if err != nil {
			t.Fatal(err)
		}
		text := d.content.GetManifest()
		got := fmt.Sprintf("user=%t group=%t limits=%d", strings.Contains(text, "runAsUser:"), strings.Contains(text, "fsGroup:"), strings.Count(text, "name: GOMEMLIMIT"))
		if got != form.want {
			t.Errorf("%s with %s: got %s, want %s", form.values, form.api, got, form.want)
		}
	}
}

func TestValuesThatCouldNotWorkAreRefused(t *testing.T) {
	for _, bad := range []struct{ cluster, values, cause string }{
		{"", "{storage: {driver: memory}}", "/storage/driver"},
		{"", "{storage: {drivr: crd}}", "drivr"},
		{"", "{advertise: hub.example.com}", "/advertise"},
		{"", "{storage: {driver: postgres}}", "--postgres-secret"},
		{"", "{storage: {postgresSecret: db}}", "needs the driver postgres"},
		{"", "{nats: {secret: broker}}", "--nats-url"},
		{"", "{blobs: {secret: keys}}", "--blob-store"},
		{"", "{replicas: 2}", "needs postgres"},
		{"", "{blobs: {store: s3}}", "--blob-container"},
		{"", "{blobs: {container: a}}", "--blob-store"},
		{"", "{tls: {verify: true}}", "--tls-client-ca"},
		{"", "{nats: {url: 'nats://me:hunter2@n:4222'}}", "nats.secret"},
		{"a", "{proxy: {url: 'http://me:hunter2@proxy'}}", "from a Secret"},
		{"a", "{namespaces: ['123']}", "the agent's own"},
		{"a", "{kind: DaemonSet, replicas: 2}", "each node"},
		{"a", "{namespaces: null}", "namespaces"},
		{"", "{service: {type: null}}", "type"},
		{"A", "{}", "cluster name"},
	} {
		if _, err := rendered(t, bad.cluster, bad.values); err == nil || !strings.Contains(err.Error(), bad.cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error with %q and no password", bad.values, err, bad.cause)
		}
	}
}

func TestLongNamesGiveDistinctReleasesThatHelmAccepts(t *testing.T) {
	a, b := bundled.AgentRelease(strings.Repeat("a", 62)+"a"), bundled.AgentRelease(strings.Repeat("a", 62)+"b")
	if a == b || len(a) > 53 || bundled.AgentRelease(strings.TrimPrefix(a, bundled.Agent+"-")) != a {
		t.Errorf("got %s and %s", a, b)
	}
}

// Each chart must stand alone for Helm, so each has a copy.
func TestTheChartsSharedTemplatesAreTheSame(t *testing.T) {
	for _, name := range []string{"_pod.tpl", "serviceaccount.yaml"} {
		server, _ := deploy.Charts.ReadFile("charts/flotilla-server/templates/" + name)
		agent, err := deploy.Charts.ReadFile("charts/flotilla-agent/templates/" + name)
		if err != nil || !bytes.Equal(server, agent) {
			t.Errorf("%s differs between the charts (%v)", name, err)
		}
	}
}
