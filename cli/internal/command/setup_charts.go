package command

import (
	"crypto/tls"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func newServerFlags() *setupFlags {
	f := newSetupFlags(bundled.Server)
	text, flags := f.chart.String, f.chart
	bind(f, text, "advertise", "advertise", "HOST:PORT at which agents and users reach the server (default the load balancer, or the Service's name)")
	bind(f, text, "service-type", "service.type", "ClusterIP, NodePort or LoadBalancer (default ClusterIP)")
	bind(f, text, "storage", "storage.driver", "sqlite, secret, configmap, crd or postgres (default sqlite)")
	bind(f, text, "storage-class", "storage.className", "storage class of the volume for sqlite")
	bind(f, text, "storage-size", "storage.size", "size of the volume for sqlite (default 10Gi)")
	bind(f, text, "postgres-secret", "storage.postgresSecret", `Secret whose key "url" holds the URL for postgres`)
	bind(f, text, "blob-store", "blobs.store", "inline, s3, gcs, azure or swift (default inline)")
	bind(f, text, "blob-container", "blobs.container", "bucket or container of the object store")
	bind(f, text, "blob-prefix", "blobs.prefix", "prefix of the keys in --blob-container")
	bind(f, text, "blob-secret", "blobs.secret", "Secret whose keys are the variables with the object store's credentials")
	bind(f, text, "nats-url", "nats.url", "external NATS, which replicas need")
	bind(f, text, "nats-secret", "nats.secret", "Secret whose keys are the variables with the credentials for --nats-url")
	bind(f, text, "local-cluster", "localCluster", "also serve this cluster, without an agent, under this name; the server becomes cluster-admin")
	bind(f, flags.Int64, "history-max", "historyMax", "revisions kept of each release, 0 for all (default 10)")
	bind(f, text, "oidc-issuer", "oidc.issuer", "URL of an OpenID Connect issuer whose ID tokens identify users")
	bind(f, flags.StringSlice, "oidc-audience", "oidc.audience", "audience that the ID tokens of --oidc-issuer must have (repeatable)")
	// In the config file these are settings of releases and of logins.
	markTypedOnly(flags, "history-max", "oidc-issuer")
	bindPEM := func(name, path, usage string) {
		bindAs(f, text, name, path, usage, func(value string) (any, error) {
			err := readPEM(name, &value)
			return strings.TrimPrefix(value, "\ufeff"), err
		})
	}
	bindPEM("tls-cert", "tls.cert", "PEM file of your certificate for the server")
	bindPEM("tls-key", "tls.key", "PEM file of the key of --tls-cert")
	bindPEM("tls-client-ca", "tls.clientCA", "PEM file of the authorities of users' certificates")
	bind(f, flags.Bool, "tls-verify", "tls.verify", "require a certificate from --tls-client-ca of every user")
	return f
}

// checkKeyPair finds now what would keep the server from starting.
func checkKeyPair(values map[string]any) error {
	cert, _, _ := unstructured.NestedString(values, "tls", "cert")
	key, _, _ := unstructured.NestedString(values, "tls", "key")
	if (cert == "") != (key == "") {
		return problem.New(problem.Invalid, "--tls-cert and --tls-key go together")
	}
	if _, err := tls.X509KeyPair([]byte(cert), []byte(key)); err != nil && cert != "" {
		return problem.New(problem.Invalid, "--tls-cert and --tls-key: %w", err)
	}
	return nil
}

// checkClaimFlags is no rule of the chart, as a claim's settings outlast a change of driver.
func (a *app) checkClaimFlags(values map[string]any) error {
	driver, _, _ := unstructured.NestedString(values, "storage", "driver")
	if driver != "" && driver != "sqlite" && (a.typed["storage-class"] || a.typed["storage-size"]) {
		return problem.New(problem.Invalid, "--storage-class and --storage-size are for the volume of sqlite, and %.80s has none", driver)
	}
	return nil
}

func newAgentFlags() *setupFlags {
	f := newSetupFlags(bundled.Agent)
	flags := f.chart
	bindAs(f, flags.Bool, "daemonset", "kind", "run a Pod on each node, in place of a Deployment", func(on bool) (any, error) {
		return map[bool]string{true: "DaemonSet", false: "Deployment"}[on], nil
	})
	bind(f, flags.String, "transport", "transport", "how the agent reaches the server: grpc or nats (default grpc)")
	bind(f, flags.String, "proxy", "proxy.url", "HTTPS proxy through which the agent reaches the server, as http://HOST:PORT")
	bindAs(f, flags.StringSlice, "namespaces", "namespaces", "the only namespaces in which the agent has rights and takes releases", func(names []string) (any, error) {
		if len(names) == 0 {
			// An unset shell variable must not come to mean cluster-admin.
			return nil, errors.New("it must not be empty: for every namespace leave it out or, in an upgrade, use --set-json namespaces=[]")
		}
		return listOf(names), nil
	})
	bind(f, flags.String, "release-selector", "releaseSelector", "label selector that the agent's releases must match")
	bind(f, flags.Bool, "no-cross-namespace-refs", "noCrossNamespaceRefs", "keep a release's references and lookups in its namespace")
	bind(f, flags.String, "default-service-account", "defaultServiceAccount", "account in a release's namespace to act as, unless the release names one")
	bind(f, flags.Bool, "impersonate-users", "impersonateUsers", "act as the user who asked")
	return f
}
