package auth

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const certificatePrefix = "cert:"

// certified returns the user whose certificate a connection holds the key of.
// A connection outlives certificates and authorities, so each call asks.
func (u *Users) certified(presented []*x509.Certificate) (User, error) {
	expires, err := u.verifyCertificate(presented)
	if err != nil {
		return User{}, err
	}
	leaf := presented[0]
	user := User{Credential: fmt.Sprintf("certificate %X", leaf.SerialNumber), Expires: expires}
	if err := user.name(certificatePrefix, leaf.Subject.CommonName, leaf.Subject.Organization); err != nil {
		return User{}, problem.New(problem.Unauthenticated, "the client certificate's common name (CN) %w", err)
	}
	chain := sha256.New()
	for _, certificate := range presented {
		chain.Write(certificate.Raw)
	}
	user.terms = []term{{
		expires: expires,
		expired: problem.New(problem.Unauthenticated, "the client certificate of %s expired at %s", user.Name, expires.Format(time.RFC3339)),
		open:    &u.open, key: string(chain.Sum(nil)),
		withdrawn: func(context.Context) error {
			_, err := u.verifyCertificate(presented)
			return err
		},
	}}
	return user, nil
}

// verifyCertificate returns until when a chain holds.
func (u *Users) verifyCertificate(presented []*x509.Certificate) (expires time.Time, _ error) {
	leaf := presented[0]
	// The operator's file may be a bundle that has the built-in authority too.
	if bytes.Equal(leaf.RawIssuer, u.authority.certificate.RawSubject) {
		return expires, problem.New(problem.Unauthenticated, "the client certificate is an agent's, and an agent is no user")
	}
	options := x509.VerifyOptions{Roots: u.operator.clients.get().pool, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, certificate := range presented[1:] {
		options.Intermediates.AddCert(certificate)
	}
	chains, err := leaf.Verify(options)
	if err != nil {
		return expires, problem.New(problem.Unauthenticated, "the client certificate of %.80q is not valid for this server: %w", leaf.Subject.CommonName, err)
	}
	for _, chain := range chains {
		if first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }); first.NotAfter.After(expires) {
			expires = first.NotAfter
		}
	}
	return expires, nil
}
