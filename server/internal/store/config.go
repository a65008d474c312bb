package store

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/kubeconfig"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/kube"
	"github.com/flotilla-sh/flotilla/server/internal/store/objects"
	"github.com/flotilla-sh/flotilla/server/internal/store/postgres"
)

// The names of the drivers.
const (
	SQLite    = "sqlite"
	Memory    = "memory"
	Postgres  = "postgres"
	ConfigMap = string(kube.ConfigMap)
	Secret    = string(kube.Secret)
	CRD       = string(kube.CRD)
)

const (
	defaultNamespace = "flotilla-system"
	accountNamespace = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
)

// Config says where a store is.
type Config struct {
	// Driver is SQLite by default.
	Driver string
	// DataDir is created if it is missing, and locked unless the driver is shared.
	// Only SQLite needs it.
	DataDir string
	// KeyFile holds the root key, by default DataDir/root.key. With neither, the
	// key lasts as long as the process.
	KeyFile string
	// KeySecret names a Secret that holds the root key instead.
	KeySecret   string
	PostgresURL string
	// Kubeconfig and Namespace are the server's own. Either may be empty.
	Kubeconfig, Namespace string

	// Objects is where blobs are kept; by default beside the records.
	Objects objects.Config
	// DigestAlgo is what new blobs are verified with.
	DigestAlgo string

	// FlagPrefix starts the names of the flags that set this, for messages.
	FlagPrefix string
}

// KeyPath returns the file that holds the root key, unless a Secret does.
func (c Config) KeyPath() string {
	if c.KeyFile == "" && c.DataDir != "" {
		return filepath.Join(c.DataDir, "root.key")
	}
	return c.KeyFile
}

// KeyPlace says where the root key is, for people.
func (c Config) KeyPlace() string {
	if c.KeySecret != "" {
		return "Secret " + c.OwnNamespace() + "/" + c.KeySecret
	}
	return c.KeyPath()
}

// DatabasePath returns the file of the SQLite driver.
func (c Config) DatabasePath() string { return filepath.Join(c.DataDir, "flotilla.db") }

// Place says where the records are, for people. It holds no credential.
func (c Config) Place() string {
	switch {
	case c.Driver == Postgres:
		return postgres.Place(c.PostgresURL)
	case c.inCluster():
		return "the " + c.Driver + " driver in namespace " + c.OwnNamespace()
	case c.Driver == Memory:
		return Memory
	}
	if dir, err := filepath.Abs(c.DataDir); err == nil {
		return dir
	}
	return c.DataDir
}

// SameRecords reports whether two configs name the same place for the records.
func (c Config) SameRecords(other Config) bool {
	return c.Place() == other.Place() && (!c.inCluster() || c.Kubeconfig == other.Kubeconfig)
}

// OwnNamespace returns the server's namespace: the one that was set, or else that
// of its Pod's service account, or else flotilla-system.
func (c Config) OwnNamespace() string {
	account, _ := os.ReadFile(accountNamespace) // Outside a Pod there is none.
	return cmp.Or(c.Namespace, strings.TrimSpace(string(account)), defaultNamespace)
}

// Shared reports whether several servers can open the store at once.
func (c Config) Shared() bool { return c.Driver == Postgres || c.inCluster() }

// UsesCluster reports whether the store or its key is in the server's own cluster.
func (c Config) UsesCluster() bool { return c.inCluster() || c.KeySecret != "" }

func (c Config) inCluster() bool {
	return c.Driver == ConfigMap || c.Driver == Secret || c.Driver == CRD
}

func (c Config) check() error {
	switch {
	case !c.Shared() && c.Driver != SQLite && c.Driver != Memory && c.Driver != "":
		return problem.New(problem.Invalid, "unknown storage driver %q: use sqlite, postgres, configmap, secret, crd or memory", c.Driver)
	case c.PostgresURL != "" && c.Driver != Postgres:
		return problem.New(problem.Invalid, "--%[1]spostgres-url is set, but the storage driver is %[2]s: give --%[1]sstorage postgres too", c.FlagPrefix, cmp.Or(c.Driver, SQLite))
	case c.Driver == Postgres && strings.TrimSpace(c.PostgresURL) == "":
		return problem.New(problem.Invalid, "the postgres driver needs a database: set --%spostgres-url", c.FlagPrefix)
	case c.KeyFile != "" && c.KeySecret != "":
		return problem.New(problem.Invalid, "the root key is in one place: give --%[1]skey-file or --%[1]skey-secret, not both", c.FlagPrefix)
	}
	return nil
}

// checkDurable is check for work on a store that no server need be running on.
func (c Config) checkDurable() error {
	if c.Driver == Memory {
		return problem.New(problem.Invalid, "a store of the %s driver exists only inside its server: name another driver", Memory)
	}
	return c.check()
}

// checkExists keeps a mistyped --data-dir from becoming an empty database.
func (c Config) checkExists() error {
	if err := c.checkDurable(); err != nil {
		return err
	}
	if !c.Shared() && !exists(c.DatabasePath()) {
		return problem.New(problem.NotFound, "there is no store in %s: give the server's --data-dir and --storage", c.DataDir)
	}
	return nil
}

func (c Config) cluster() (*kube.Namespace, error) {
	config, err := kubeconfig.Load(c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	namespace, err := kube.NewNamespace(config, c.OwnNamespace())
	if err != nil {
		return nil, problem.New(problem.Invalid, "the server's own cluster cannot be used: %w", err)
	}
	return namespace, nil
}
