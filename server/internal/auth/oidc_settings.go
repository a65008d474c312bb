package auth

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"

	"github.com/hashicorp/go-hclog"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/internal/issuer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

var issuerName = regexp.MustCompile(`^[a-z0-9][-a-z0-9]{0,31}$`)

// IssuerSettings say whose ID tokens identify users, and how.
type IssuerSettings struct {
	// Name follows "oidc:" in the names of its users and groups, so that no issuer
	// speaks for another's. Only the issuer of the flags has none.
	Name           string            `json:"name"`
	URL            string            `json:"issuer"`
	Audiences      []string          `json:"audiences"`
	UserClaim      string            `json:"userClaim"`
	GroupsClaim    string            `json:"groupsClaim"`
	RequiredClaims map[string]string `json:"requiredClaims"`
	CAFile         string            `json:"caFile"`
}

func loadIssuers(s Settings, log hclog.Logger) (issuers, error) {
	all := issuers{}
	if !reflect.ValueOf(s.Issuer).IsZero() {
		if err := all.add(s.Issuer, log); err != nil {
			return nil, problem.New(problem.Invalid, "--oidc-issuer and its flags: %w", err)
		}
	}
	if s.IssuersFile != "" {
		if err := all.addFile(s.IssuersFile, log); err != nil {
			return nil, problem.New(problem.Invalid, "--oidc-config %s: %w", s.IssuersFile, err)
		}
	}
	return all, nil
}

func (all issuers) addFile(path string, log hclog.Logger) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file struct {
		Issuers []IssuerSettings `json:"issuers"`
	}
	if err := yaml.UnmarshalStrict(text, &file); err != nil {
		return err
	}
	if len(file.Issuers) == 0 {
		return errors.New(`it lists nothing under "issuers"`)
	}
	for i, settings := range file.Issuers {
		if !issuerName.MatchString(settings.Name) {
			return fmt.Errorf("issuer %d needs a name of up to 32 lower-case letters, digits and hyphens, not %.80q", i+1, settings.Name)
		}
		if err := all.add(settings, log); err != nil {
			return fmt.Errorf("issuer %s: %w", settings.Name, err)
		}
	}
	return nil
}

func (all issuers) add(s IssuerSettings, log hclog.Logger) (err error) {
	if err := issuer.CheckURL(s.URL); err != nil {
		return fmt.Errorf("the issuer %w", err)
	}
	if len(s.Audiences) == 0 || slices.Contains(s.Audiences, "") {
		return errors.New("it needs an audience, or a token meant for any other service would do")
	}
	for _, other := range all {
		if other.URL == s.URL || other.Name == s.Name {
			return errors.New("another issuer has the same name or URL")
		}
	}
	var authorities []byte
	if s.CAFile != "" {
		if authorities, err = os.ReadFile(s.CAFile); err != nil {
			return err
		}
	}
	// An empty file must not come to mean the system's authorities.
	client, err := issuer.Client(string(authorities))
	if err != nil || s.CAFile != "" && len(authorities) == 0 {
		return fmt.Errorf("%s holds no PEM certificate", s.CAFile)
	}
	s.UserClaim, s.GroupsClaim = cmp.Or(s.UserClaim, "sub"), cmp.Or(s.GroupsClaim, "groups")
	all[s.URL] = &trustedIssuer{IssuerSettings: s, keys: &issuerKeys{url: s.URL, client: client, log: log}}
	return nil
}
