package daemon

import (
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// AddStoreFlags registers the flags that say where a store and its key are.
func AddStoreFlags(flags *pflag.FlagSet, config *store.Config) {
	flags.StringVar(&config.DataDir, "data-dir", "flotilla-data", "directory of the SQLite database, the root key and admin.yaml")
	flags.StringVar(&config.KeyFile, "key-file", "", "file of the root key that encrypts the store (default DATA-DIR/root.key)")
	flags.StringVar(&config.KeySecret, "key-secret", "", "keep the root key in the Secret of this name in --namespace, instead of a file")
	flags.StringVar(&config.Driver, "storage", store.SQLite, "storage driver: sqlite, postgres, configmap, secret, crd, or memory, which forgets everything on exit")
	flags.StringVar(&config.PostgresURL, "postgres-url", "", "database of --storage postgres: postgres://USER@HOST:PORT/DATABASE; give a password through the variable, or PGPASSWORD")
	flags.StringVar(&config.Kubeconfig, "kubeconfig", "", "the server's own cluster, for --local-cluster, storage and Secrets (default KUBECONFIG, ~/.kube/config or the Pod's account)")
	flags.StringVar(&config.Namespace, "namespace", "", "the server's namespace in its own cluster, created if missing (default that of the Pod's account, or flotilla-system)")
	flags.StringVar(&config.DigestAlgo, "digest-algo", "sha256", "hash that blobs are verified with when read: sha256, or sha512 as well")
	config.Objects.AddFlags(flags, "")
}
