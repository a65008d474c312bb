// Package auth says who is calling. Users hold tokens, ID tokens or certificates
// of the operator's authorities, and agents hold certificates of the built-in one.
package auth

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"github.com/flotilla-sh/flotilla/internal/builtinca"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	authorityKey      = "root"
	authorityLifetime = 30 * 365 * 24 * time.Hour
	// clockSkew is how far behind the server's a peer's clock may be.
	clockSkew = 24 * time.Hour
)

// Authority is the built-in certificate authority.
type Authority struct {
	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// LoadAuthority reads the store's authority, creating it on the first start.
func LoadAuthority(ctx context.Context, s *store.Store) (*Authority, error) {
	table := store.NewTable[*storev1.Authority](s, "authority", nil)
	entry, err := table.Get(ctx, authorityKey)
	if errors.Is(err, store.ErrNotFound) {
		if entry.Value, err = newAuthority(s.ID()); err == nil {
			entry, err = table.Create(ctx, authorityKey, entry.Value)
		}
	}
	if errors.Is(err, store.ErrExists) {
		entry, err = table.Get(ctx, authorityKey) // Another replica came first.
	}
	if err != nil {
		return nil, fmt.Errorf("loading the certificate authority: %w", err)
	}
	certificate, certificateErr := x509.ParseCertificate(entry.Value.GetCertificate())
	key, keyErr := x509.ParsePKCS8PrivateKey(entry.Value.GetPrivateKey())
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return nil, fmt.Errorf("reading the certificate authority: %w", err)
	}
	return &Authority{certificate: certificate, key: key}, nil
}

func newAuthority(storeID string) (*storev1.Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := newTemplate(builtinca.Name(storeID), authorityLifetime)
	template.KeyUsage = x509.KeyUsageCertSign
	template.IsCA, template.MaxPathLenZero = true, true
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return &storev1.Authority{Certificate: certificate, PrivateKey: private}, err
}

func newTemplate(name string, lifetime time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
}

// PEM returns the authority's certificate, for clients to trust.
func (a *Authority) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw}))
}

// Fingerprint is what a join token knows the authority by.
func (a *Authority) Fingerprint() []byte {
	return jointoken.Fingerprint(a.certificate.RawSubjectPublicKeyInfo)
}

func (a *Authority) sign(template *x509.Certificate, key crypto.PublicKey) ([]byte, error) {
	return x509.CreateCertificate(rand.Reader, template, a.certificate, key, a.key)
}
