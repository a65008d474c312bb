// Package pki is an operator's certificate authority, for tests.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Pair is a certificate and its key.
type Pair struct {
	// Cert and Key are PEM text.
	Cert, Key string

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority returns a root.
func NewAuthority(name string) Pair {
	return Pair{}.issue(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, 48*time.Hour)
}

// Server returns a certificate for 127.0.0.1.
func (p Pair) Server(name string) Pair {
	return p.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, 24*time.Hour)
}

// User returns a client certificate.
func (p Pair) User(name string, lifetime time.Duration, groups ...string) Pair {
	return p.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: groups}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, lifetime)
}

func (p Pair) issue(template *x509.Certificate, lifetime time.Duration) Pair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(lifetime), true
	if p.key == nil {
		p.certificate, p.key = template, key
	}
	der := must(x509.CreateCertificate(rand.Reader, template, p.certificate, key.Public(), p.key))
	return Pair{
		Cert:        string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		Key:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})),
		certificate: must(x509.ParseCertificate(der)), key: key,
	}
}

// must is for calls that fail only if this package is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
