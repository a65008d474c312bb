package source

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"helm.sh/helm/v4/pkg/helmpath"

	"github.com/flotilla-sh/flotilla/cli/internal/source/fetch"
	"github.com/flotilla-sh/flotilla/cli/internal/source/plugin"
)

const defaultRetries = 3

// HelmOptions says where the user's Helm configuration is, and holds what all
// downloads share.
type HelmOptions struct {
	RepositoryConfig string
	RepositoryCache  string
	RegistryConfig   string
	ContentCache     string
	HTTPRetry        uint
}

// AddFlags adds the options' flags, with Helm's defaults.
func (o *HelmOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.RepositoryConfig, "repository-config", cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")),
		"Helm's list of chart repositories")
	flags.StringVar(&o.RepositoryCache, "repository-cache", cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository")),
		"directory of Helm's cached repository indexes")
	flags.StringVar(&o.RegistryConfig, "registry-config", cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")),
		"Helm's file of registry logins")
	flags.StringVar(&o.ContentCache, "content-cache", cmp.Or(os.Getenv("HELM_CONTENT_CACHE"), helmpath.CachePath("content")),
		"directory of downloaded charts")
	flags.UintVar(&o.HTTPRetry, "http-retry", defaultRetries, "how many times to repeat a download after a transient failure")
}

func (o HelmOptions) plugins() plugin.Set {
	dirs := cmp.Or(os.Getenv("HELM_PLUGINS"), helmpath.DataPath("plugins"))
	return plugin.Set{
		Dirs: filepath.SplitList(dirs),
		Env: map[string]string{
			"HELM_BIN":               cmp.Or(os.Getenv("HELM_BIN"), "helm"),
			"HELM_CACHE_HOME":        helmpath.CachePath(),
			"HELM_CONFIG_HOME":       helmpath.ConfigPath(),
			"HELM_DATA_HOME":         helmpath.DataPath(),
			"HELM_PLUGINS":           dirs,
			"HELM_REPOSITORY_CONFIG": o.RepositoryConfig,
			"HELM_REPOSITORY_CACHE":  o.RepositoryCache,
			"HELM_REGISTRY_CONFIG":   o.RegistryConfig,
			"HELM_CONTENT_CACHE":     o.ContentCache,
		},
	}
}

func (o HelmOptions) fetcher(chart ChartOptions, stderr io.Writer) *fetch.Client {
	return &fetch.Client{
		RepositoryConfig: o.RepositoryConfig,
		RepositoryCache:  o.RepositoryCache,
		RegistryConfig:   o.RegistryConfig,
		ContentCache:     o.ContentCache,
		Plugins:          o.plugins(),
		Access: fetch.Access{
			Username: chart.Username, Password: chart.Password, PassCredentials: chart.PassCredentials,
			CAFile: chart.CAFile, CertFile: chart.CertFile, KeyFile: chart.KeyFile, Insecure: chart.InsecureSkipTLSVerify,
		},
		PlainHTTP:  chart.PlainHTTP,
		Provenance: chart.Verify,
		Retries:    o.HTTPRetry,
		Stderr:     stderr,
	}
}

// ChartOptions says how to find and fetch a chart.
type ChartOptions struct {
	Repo    string
	Version string
	Devel   bool

	Verify  bool
	Keyring string

	Username        string
	Password        string
	PassCredentials bool

	CAFile                string
	CertFile              string
	KeyFile               string
	InsecureSkipTLSVerify bool
	PlainHTTP             bool

	DependencyUpdate bool
}

// AddFlags adds the options' flags, with Helm's defaults.
func (o *ChartOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Repo, "repo", "", "URL of the repository that has the chart")
	flags.StringVar(&o.Version, "version", "", "chart version, or a range such as ^2.0.0 (default: the latest release)")
	flags.BoolVar(&o.Devel, "devel", false, "consider pre-release versions too, unless --version is set")
	flags.BoolVar(&o.Verify, "verify", false, "check the chart's signature before using it")
	flags.StringVar(&o.Keyring, "keyring", defaultKeyring(), "public keys for --verify")
	flags.StringVar(&o.Username, "username", "", "user name for the repository or registry")
	flags.StringVar(&o.Password, "password", "", "password for the repository or registry")
	flags.BoolVar(&o.PassCredentials, "pass-credentials", false, "send the repository's credentials also to other hosts that its index names")
	flags.StringVar(&o.CAFile, "ca-file", "", "CA bundle that the repository's or registry's certificate is checked against")
	flags.StringVar(&o.CertFile, "cert-file", "", "client certificate for the repository or registry")
	flags.StringVar(&o.KeyFile, "key-file", "", "key of --cert-file")
	flags.BoolVar(&o.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "don't check the repository's or registry's certificate")
	flags.BoolVar(&o.PlainHTTP, "plain-http", false, "reach the registry without TLS")
	flags.BoolVar(&o.DependencyUpdate, "dependency-update", false, "download the dependencies of a chart directory if any is missing")
}

func defaultKeyring() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("GNUPGHOME"), filepath.Join(home, ".gnupg")), "pubring.gpg")
}
