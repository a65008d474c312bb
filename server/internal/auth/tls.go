package auth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"sync"
	"time"
)

const serverLifetime = 90 * 24 * time.Hour

// ServerTLS returns the configuration of a listener known by the given host
// names and IP addresses. Its key never leaves memory, and its certificate is
// replaced at half its life.
func (a *Authority) ServerTLS(hosts []string) (*tls.Config, error) {
	s := &serverCertificate{authority: a, hosts: hosts}
	if _, err := s.get(nil); err != nil {
		return nil, err
	}
	agents := x509.NewCertPool()
	agents.AddCert(a.certificate)
	return &tls.Config{
		MinVersion:     tls.VersionTLS13,
		GetCertificate: s.get,
		// Users, and agents that are enrolling, have no certificate.
		ClientAuth: tls.VerifyClientCertIfGiven,
		ClientCAs:  agents,
	}, nil
}

type serverCertificate struct {
	authority *Authority
	hosts     []string

	mu      sync.Mutex
	current *tls.Certificate
	renewAt time.Time
}

func (s *serverCertificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.renewAt) {
		return s.current, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := newTemplate("Flotilla server", serverLifetime)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, host := range s.hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	leaf, err := s.authority.sign(template, key.Public())
	if err != nil {
		return nil, err
	}
	// An agent knows only the authority's fingerprint, so the chain includes it.
	s.current = &tls.Certificate{Certificate: [][]byte{leaf, s.authority.certificate.Raw}, PrivateKey: key}
	s.renewAt = template.NotAfter.Add(-serverLifetime / 2).Round(0)
	return s.current, nil
}
