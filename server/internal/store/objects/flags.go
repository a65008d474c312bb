package objects

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A role says how a setting is treated beyond its value.
type role int

const (
	plain role = iota
	// identity is a part of a credential that may be shown.
	identity
	secret
	// secretFile is the path of a secret.
	secretFile
)

// A setting is one flag, which has either text or on.
type setting struct {
	name      string
	text      *string
	on        *bool
	providers []string
	role      role
	usage     string
	// variables are those that the provider's own tools read, best first.
	variables []string
}

func (s setting) given() bool { return s.on != nil && *s.on || s.text != nil && *s.text != "" }

// proves reports whether the setting gives a credential its secret.
func (s setting) proves() bool { return s.role >= secret && s.given() }

func (c *Config) settings() []setting {
	all, clouds := []string{S3, GCS, Azure, Swift}, []string{S3, GCS, Azure}
	text := func(provider, name string, value *string, role role, usage string, variables ...string) setting {
		return setting{name: provider + "-" + name, text: value, providers: []string{provider}, role: role, usage: usage, variables: variables}
	}
	return []setting{
		{name: "blob-container", text: &c.Container, providers: all, usage: "bucket or container of the object store, which must exist"},
		{name: "blob-prefix", text: &c.Prefix, providers: all, usage: "folder in the container, for this store alone"},
		{name: "blob-endpoint", text: &c.Endpoint, providers: clouds, usage: "URL of the object store, if it is not the provider's public one",
			variables: map[string][]string{S3: {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}}[c.Provider]},
		{name: "blob-workload-identity", on: &c.WorkloadIdentity, providers: clouds, role: identity, usage: "use the cloud identity of the Pod or machine for the object store"},

		text(S3, "region", &c.S3.Region, plain, "region of the S3 bucket", "AWS_REGION", "AWS_DEFAULT_REGION"),
		text(S3, "access-key-id", &c.S3.AccessKeyID, identity, "ID of the S3 access key", "AWS_ACCESS_KEY_ID"),
		text(S3, "secret-access-key", &c.S3.SecretAccessKey, secret, "secret of the S3 access key", "AWS_SECRET_ACCESS_KEY"),
		text(S3, "session-token", &c.S3.SessionToken, secret, "token of a temporary S3 access key", "AWS_SESSION_TOKEN"),
		{name: "s3-virtual-hosted", on: &c.S3.VirtualHosted, providers: []string{S3}, usage: "put the bucket in the host name of a custom endpoint, not in its path"},

		text(GCS, "credentials-file", &c.GCS.CredentialsFile, secretFile, "file of a Google service account's JSON key", "GOOGLE_APPLICATION_CREDENTIALS"),
		text(GCS, "credentials", &c.GCS.Credentials, secret, "a Google service account's JSON key itself", "GOOGLE_CREDENTIALS"),

		text(Azure, "account", &c.Azure.Account, plain, "name of the Azure storage account", "AZURE_STORAGE_ACCOUNT"),
		text(Azure, "key", &c.Azure.Key, secret, "access key of the Azure storage account", "AZURE_STORAGE_KEY"),
		text(Azure, "sas-token", &c.Azure.SASToken, secret, "shared access signature for the Azure container", "AZURE_STORAGE_SAS_TOKEN"),
		text(Azure, "connection-string", &c.Azure.ConnectionString, secret, "connection string of the Azure storage account", "AZURE_STORAGE_CONNECTION_STRING"),

		text(Swift, "auth-url", &c.Swift.AuthURL, plain, "URL of Keystone, or of Swift's own authentication", "OS_AUTH_URL", "ST_AUTH"),
		text(Swift, "region", &c.Swift.Region, plain, "OpenStack region", "OS_REGION_NAME"),
		text(Swift, "interface", &c.Swift.Interface, plain, "which of Swift's endpoints to use: public, internal or admin", "OS_INTERFACE", "OS_ENDPOINT_TYPE"),
		text(Swift, "username", &c.Swift.Username, identity, "OpenStack user", "OS_USERNAME", "ST_USER"),
		text(Swift, "password", &c.Swift.Password, secret, "password of the OpenStack user", "OS_PASSWORD", "ST_KEY"),
		text(Swift, "user-domain", &c.Swift.UserDomain, plain, "domain of the OpenStack user", "OS_USER_DOMAIN_NAME"),
		text(Swift, "project", &c.Swift.Project, plain, "name of the OpenStack project", "OS_PROJECT_NAME", "OS_TENANT_NAME"),
		text(Swift, "project-id", &c.Swift.ProjectID, plain, "ID of the OpenStack project", "OS_PROJECT_ID", "OS_TENANT_ID"),
		text(Swift, "project-domain", &c.Swift.ProjectDomain, plain, "domain of the OpenStack project, if it is not the user's", "OS_PROJECT_DOMAIN_NAME"),
		text(Swift, "application-credential-id", &c.Swift.ApplicationCredentialID, identity, "ID of a Keystone application credential", "OS_APPLICATION_CREDENTIAL_ID"),
		text(Swift, "application-credential-secret", &c.Swift.ApplicationCredentialSecret, secret, "secret of the application credential", "OS_APPLICATION_CREDENTIAL_SECRET"),
	}
}

// AddFlags registers the settings, each name after prefix, such as "to-". The
// providers' variables are no defaults, or --help would print them: Open reads them.
func (c *Config) AddFlags(flags *pflag.FlagSet, prefix string) {
	c.flagPrefix = prefix
	flags.StringVar(&c.Provider, prefix+"blob-store", Inline, "where charts and manifests are kept: inline (beside the records), s3, gcs, azure or swift")
	flags.DurationVar(&c.Timeout, prefix+"blob-timeout", defaultTimeout, "how long a call to the object store may take, with its retries")
	for _, s := range c.settings() {
		if s.on != nil {
			flags.BoolVar(s.on, prefix+s.name, false, s.usage)
			continue
		}
		if len(s.variables) > 0 {
			s.usage += " (also " + strings.Join(s.variables, ", ") + ")"
		}
		flags.StringVar(s.text, prefix+s.name, "", s.usage)
	}
}

// completed returns c with the gaps filled from the provider's variables. A
// credential that has a secret takes nothing from them, so that two identities are
// never mixed. Values lose the newline with which a Secret made from a file ends.
func (c Config) completed(getenv func(string) string) Config {
	settings := c.settings()
	whole := c.WorkloadIdentity || slices.ContainsFunc(settings, setting.proves)
	for _, s := range settings {
		if s.text == nil || !slices.Contains(s.providers, c.Provider) {
			continue
		}
		if s.role == plain || !whole {
			for _, variable := range s.variables {
				*s.text = cmp.Or(*s.text, getenv(variable))
			}
		}
		*s.text = strings.TrimSpace(*s.text)
	}
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	return c
}

// secrets returns the values that no message may hold.
func (c Config) secrets() []string {
	var secrets []string
	for _, s := range c.settings() {
		if s.role == secret && s.given() {
			secrets = append(secrets, *s.text)
		}
	}
	return secrets
}
