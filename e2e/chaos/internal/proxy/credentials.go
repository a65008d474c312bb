package proxy

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

func template(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().Add(24 * time.Hour)}
}

// newAuthority returns a certificate that both signs and serves, and its fingerprint.
func newAuthority() (_ tls.Certificate, fingerprint []byte, _ error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	self := template("relay")
	self.IsCA, self.BasicConstraintsValid, self.IPAddresses = true, true, []net.IP{net.IPv4(127, 0, 0, 1)}
	der, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	return tls.Certificate{Certificate: [][]byte{der, der}, PrivateKey: key, Leaf: leaf}, jointoken.Fingerprint(leaf.RawSubjectPublicKeyInfo), nil
}

func (r *Relay) toAgent() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{r.authority}, ClientAuth: tls.RequestClientCert}
}

// Enrol implements agentv1.AgentServiceServer.
func (r *Relay) Enrol(_ context.Context, request *agentv1.EnrolRequest) (*agentv1.EnrolResponse, error) {
	asked, err := x509.ParseCertificateRequest(request.GetCertificateRequest())
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template(request.GetCluster()), r.authority.Leaf, asked.PublicKey, r.authority.PrivateKey)
	return &agentv1.EnrolResponse{Certificate: der}, err
}

// enrol redeems a token as an agent would.
func enrol(ctx context.Context, token *agentv1.JoinToken, roots *x509.CertPool) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
	conn, err := dialGRPC(token.GetGrpcAddress(), config)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	response, err := agentv1.NewAgentServiceClient(conn).Enrol(ctx,
		&agentv1.EnrolRequest{Cluster: token.GetCluster(), Secret: token.GetSecret(), CertificateRequest: request})
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{response.GetCertificate()}, PrivateKey: key}}
	return config, err
}

func dialGRPC(address string, config *tls.Config) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(credentials.NewTLS(config)))
}
