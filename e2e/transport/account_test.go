package transport_test

import (
	"os"
	"path/filepath"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

func TestAnAgentWorksWithTheAccountInDeploy(t *testing.T) {
	t.Parallel()
	cluster := shared.Cluster(fleet.Local)
	text, err := os.ReadFile("../../deploy/agent-account.yaml")
	fleettest.Check(t, err)
	objects, err := manifest.Parse(string(text), "agent-account.yaml")
	fleettest.Check(t, err)
	for _, o := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
		_, err := dynamic.NewForConfigOrDie(cluster.Config).Resource(resource).Namespace(o.GetNamespace()).
			Apply(t.Context(), o.GetName(), &o.Unstructured, metav1.ApplyOptions{FieldManager: "test"})
		fleettest.Check(t, err)
	}
	token, err := cluster.Client.CoreV1().ServiceAccounts("flotilla-system").CreateToken(t.Context(), "flotilla-agent", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	fleettest.Check(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token = token.Status.Token
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	fleettest.Check(t, clientcmd.WriteToFile(*config, kubeconfig))

	s := newSite(t, fleet.GRPC)
	s.join("--kubeconfig", kubeconfig, "--namespace", "flotilla-system")
	s.cli.OK("install", "shop", "../../examples/charts/storefront", "--cluster", s.name, "-n", s.name, "--create-namespace")
	_, err = cluster.Client.AppsV1().Deployments(s.name).Get(t.Context(), "shop", metav1.GetOptions{})
	fleettest.Check(t, err)
}
