package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/builtinca"
	"github.com/flotilla-sh/flotilla/internal/pemtext"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// operatorTLS is the operator's own certificate, and authorities for users.
// Either may be nil.
type operatorTLS struct {
	served   *reloaded[*tls.Certificate]
	clients  *reloaded[clientAuthorities]
	required bool
}

type clientAuthorities struct {
	certificates []*x509.Certificate
	pool         *x509.CertPool
}

func loadOperatorTLS(s Settings, log hclog.Logger) (o operatorTLS, err error) {
	switch {
	case (s.Certificate == "") != (s.Key == ""):
		return o, problem.New(problem.Invalid, "--tls-cert and --tls-key need each other")
	case s.Verify && s.ClientCA == "":
		return o, problem.New(problem.Invalid, "--tls-verify needs --tls-client-ca")
	}
	o.required = s.Verify
	if s.Certificate != "" {
		if o.served, err = newReloaded(log, parseKeyPair, s.Certificate, s.Key); err != nil {
			return o, problem.New(problem.Invalid, "--tls-cert %s and --tls-key %s: %w", s.Certificate, s.Key, err)
		}
		// Agents and admin.yaml don't depend on it, so the server starts all the same.
		if expires := o.served.get().Leaf.NotAfter; time.Now().After(expires) {
			log.Warn("the certificate of --tls-cert has expired: replace the file", "expired", expires.Format(time.RFC3339))
		}
	}
	if s.ClientCA != "" {
		if o.clients, err = newReloaded(log, parseAuthorities, s.ClientCA); err != nil {
			return o, problem.New(problem.Invalid, "--tls-client-ca %s: %w", s.ClientCA, err)
		}
	}
	return o, nil
}

func parseKeyPair(contents [][]byte) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(contents[0], contents[1])
	return &pair, err
}

func parseAuthorities(contents [][]byte) (clientAuthorities, error) {
	a := clientAuthorities{pemtext.Certificates(contents[0]), x509.NewCertPool()}
	if len(a.certificates) == 0 {
		return a, errors.New("it holds no PEM certificate")
	}
	for _, certificate := range a.certificates {
		a.pool.AddCert(certificate)
	}
	return a, nil
}

// ListenerTLS returns the configuration of the port that users share with
// agents, given the built-in authority's.
//
// No handshake verifies a certificate of the operator's authorities: Identify
// does, at each call. So a verified chain, which is all that AgentOf looks at,
// always ends at the built-in authority.
func (u *Users) ListenerTLS(builtin *tls.Config) *tls.Config {
	listener := builtin.Clone()
	listener.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if fromAgent(hello) {
			return nil, nil
		}
		config := builtin.Clone()
		if u.operator.clients != nil {
			config.ClientAuth, config.ClientCAs = tls.RequestClientCert, nil
		}
		if u.operator.served != nil && !slices.Contains(hello.SupportedProtos, builtinca.Protocol) {
			config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return u.operator.served.get(), nil }
		}
		return config, nil
	}
	return listener
}

// fromAgent knows the greeting that agents of every release send. They dial the
// same name as users, so the name can't tell. It chooses only which certificates
// are served and asked for, and proves nothing.
func fromAgent(hello *tls.ClientHelloInfo) bool {
	return slices.Equal(hello.SupportedVersions, []uint16{tls.VersionTLS13}) && slices.Equal(hello.SupportedProtos, []string{"h2"})
}

// Certificates returns those that a listener of ListenerTLS serves and trusts now.
func (u *Users) Certificates(builtin *tls.Config) ([]*flotillav1.Certificate, error) {
	own, err := builtin.GetCertificate(nil)
	if err != nil {
		return nil, err
	}
	var listed []*flotillav1.Certificate
	add := func(use flotillav1.CertificateUse, chain ...[]byte) {
		for _, der := range chain {
			if c, err := x509.ParseCertificate(der); err == nil {
				listed = append(listed, &flotillav1.Certificate{Use: use, Subject: c.Subject.String(), Expires: timestamppb.New(c.NotAfter)})
			}
		}
	}
	add(flotillav1.CertificateUse_CERTIFICATE_USE_AUTHORITY, own.Certificate[1])
	add(flotillav1.CertificateUse_CERTIFICATE_USE_SERVER, own.Certificate[0])
	if u.operator.served != nil {
		add(flotillav1.CertificateUse_CERTIFICATE_USE_OPERATOR, u.operator.served.get().Certificate...)
	}
	if u.operator.clients != nil {
		for _, c := range u.operator.clients.get().certificates {
			add(flotillav1.CertificateUse_CERTIFICATE_USE_CLIENT_AUTHORITY, c.Raw)
		}
	}
	return listed, nil
}
