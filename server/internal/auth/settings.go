package auth

import (
	"github.com/spf13/pflag"
)

// Settings are the flags that say which credentials hold beside the built-in ones.
type Settings struct {
	Certificate, Key, ClientCA string
	Verify                     bool

	// Issuer is the one that flags describe, and IssuersFile describes others.
	Issuer      IssuerSettings
	IssuersFile string
}

// AddFlags registers the settings.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Certificate, "tls-cert", "", "PEM file of your own certificate chain, served to users; read again when it changes")
	flags.StringVar(&s.Key, "tls-key", "", "PEM file of the key of --tls-cert")
	flags.StringVar(&s.ClientCA, "tls-client-ca", "", "PEM file of the authorities of users' certificates: CN is the user, and each O a group")
	flags.BoolVar(&s.Verify, "tls-verify", false, "require a certificate of --tls-client-ca from every user, even one with a token")
	flags.StringVar(&s.Issuer.URL, "oidc-issuer", "", "URL of an OpenID Connect issuer whose ID tokens identify users")
	flags.StringSliceVar(&s.Issuer.Audiences, "oidc-audience", nil, "audience that an ID token must have, usually the client ID (repeatable: any one will do)")
	flags.StringVar(&s.Issuer.UserClaim, "oidc-user-claim", "", "claim that names the user; email must also be verified (default sub)")
	flags.StringVar(&s.Issuer.GroupsClaim, "oidc-groups-claim", "", "claim that lists the user's groups (default groups)")
	flags.StringToStringVar(&s.Issuer.RequiredClaims, "oidc-required-claim", nil, "claim that an ID token must have, as NAME=VALUE (repeatable)")
	flags.StringVar(&s.Issuer.CAFile, "oidc-ca", "", "PEM file of the authorities of the issuer's HTTPS certificate (default the system's)")
	flags.StringVar(&s.IssuersFile, "oidc-config", "", "YAML file of further issuers, such as a CI system's")
}
