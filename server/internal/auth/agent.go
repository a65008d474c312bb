package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const maxCertificateRequest = 4096

// Agent is what a client certificate says. Whether its key still stands for the
// cluster is for the cluster's record to say.
type Agent struct {
	Cluster string
	// Key is the fingerprint of its public key.
	Key     []byte
	Expires time.Time
}

// AgentOf returns the agent that a connection has proved to be, if any. Only the
// built-in authority is ever trusted in a handshake: see Users.ListenerTLS.
func AgentOf(state *tls.ConnectionState) (Agent, bool) {
	if state == nil || len(state.VerifiedChains) == 0 {
		return Agent{}, false
	}
	leaf := state.VerifiedChains[0][0]
	return Agent{
		Cluster: leaf.Subject.CommonName,
		Key:     jointoken.Fingerprint(leaf.RawSubjectPublicKeyInfo),
		Expires: leaf.NotAfter,
	}, true
}

type agentKey struct{}

// WithAgent returns ctx for the calls that agent makes.
func WithAgent(ctx context.Context, agent Agent) context.Context {
	return context.WithValue(ctx, agentKey{}, agent)
}

// CallingAgent returns the agent that makes a call, or the zero Agent, whose
// key no cluster has.
func CallingAgent(ctx context.Context) Agent {
	agent, _ := ctx.Value(agentKey{}).(Agent)
	return agent
}

// AgentKey is a public key whose owner has asked for a certificate.
type AgentKey struct {
	Fingerprint []byte
	public      *ecdsa.PublicKey
}

// ParseCertificateRequest returns the key that signed a PKCS #10 request.
func ParseCertificateRequest(der []byte) (AgentKey, error) {
	if len(der) > maxCertificateRequest {
		return AgentKey{}, problem.New(problem.Limit, "the certificate request exceeds the limit of %d bytes", maxCertificateRequest)
	}
	request, err := x509.ParseCertificateRequest(der)
	if err != nil {
		return AgentKey{}, problem.New(problem.Invalid, "the certificate request is malformed: %w", err)
	}
	public, ok := request.PublicKey.(*ecdsa.PublicKey)
	if !ok || public.Curve != elliptic.P256() {
		return AgentKey{}, problem.New(problem.Invalid, "the certificate request must be for an ECDSA P-256 key")
	}
	if err := request.CheckSignature(); err != nil {
		return AgentKey{}, problem.New(problem.Invalid, "the certificate request is not signed by its key: %w", err)
	}
	// Encoded afresh, as it will be in the certificate.
	encoded, err := x509.MarshalPKIXPublicKey(public)
	return AgentKey{Fingerprint: jointoken.Fingerprint(encoded), public: public}, err
}

// IssueAgent returns a certificate, in DER, that names a cluster. It is good
// for clients only, so no agent can pose as the server to another.
func (a *Authority) IssueAgent(cluster string, key AgentKey, lifetime time.Duration) ([]byte, error) {
	template := newTemplate(cluster, lifetime)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	return a.sign(template, key.public)
}
