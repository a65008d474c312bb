package auth

import (
	"context"
	"crypto/x509"
	"net"
	"net/netip"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
)

// The keys by which a call from within the process says whom it is made for.
const (
	relayedSource       = "flotilla-relayed-source"
	relayedCertificates = "flotilla-relayed-certificate-bin"
)

// ProofOf returns what a caller has shown, for it to be relayed later.
func ProofOf(ctx context.Context) *storev1.Proof {
	return NewProof(authorizationOf(ctx), presentedBy(ctx))
}

// NewProof takes the value of an Authorization header and a chain. Either may be empty.
func NewProof(authorization string, chain []*x509.Certificate) *storev1.Proof {
	proof := &storev1.Proof{Authorization: authorization}
	for _, certificate := range chain {
		proof.Certificates = append(proof.Certificates, certificate.Raw)
	}
	return proof
}

// Relay returns ctx for calls over an in-process connection that are to count as
// made with proof, from the address source. Each is judged anew.
func Relay(ctx context.Context, proof *storev1.Proof, source string) context.Context {
	md := metadata.Pairs("authorization", proof.GetAuthorization(), relayedSource, source)
	for _, der := range proof.GetCertificates() {
		md.Append(relayedCertificates, string(der))
	}
	return metadata.NewOutgoingContext(ctx, md)
}

// Relayed is the interceptor that puts the caller of Relay in place of the
// connection's own peer. Calls that came over a network pass unchanged.
func Relayed(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if caller, ok := peer.FromContext(ctx); !ok || caller.Addr.Network() != "bufconn" {
		return handler(ctx, request)
	}
	// It has no verified chains, so it is never an agent's.
	var info credentials.TLSInfo
	for _, der := range metadata.ValueFromIncomingContext(ctx, relayedCertificates) {
		certificate, err := x509.ParseCertificate([]byte(der))
		if err != nil {
			return nil, err
		}
		info.State.PeerCertificates = append(info.State.PeerCertificates, certificate)
	}
	source, _ := netip.ParseAddrPort(strings.Join(metadata.ValueFromIncomingContext(ctx, relayedSource), ""))
	return handler(peer.NewContext(ctx, &peer.Peer{Addr: net.TCPAddrFromAddrPort(source), AuthInfo: info}), request)
}

func authorizationOf(ctx context.Context) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")
}
