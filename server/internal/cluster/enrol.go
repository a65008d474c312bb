package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// newGrant returns a join token's text, and what the server keeps of it.
func (r *Registry) newGrant(name string, ttl time.Duration) (string, *storev1.JoinGrant, error) {
	secret := make([]byte, jointoken.SecretSize)
	_, _ = rand.Read(secret) // It never fails.
	text, err := jointoken.Format(&agentv1.JoinToken{
		Cluster: name, GrpcAddress: r.options.GRPCAddress, NatsAddress: r.options.NATSAddress, NatsUrls: r.options.NATSURLs,
		Authority: r.options.Authority.Fingerprint(), Secret: secret,
	})
	hash := sha256.Sum256(secret)
	return text, &storev1.JoinGrant{SecretHash: hash[:], Expires: timestamppb.New(time.Now().Add(ttl))}, err
}

// Enrol issues a certificate to the key that is bound to a cluster, first
// binding it if the request holds an unused join token. A refusal that trying
// again can't mend is a problem.Unauthenticated.
func (r *Registry) Enrol(ctx context.Context, request *agentv1.EnrolRequest) (*agentv1.EnrolResponse, error) {
	name := request.GetCluster()
	if err := jointoken.CheckClusterName(name); err != nil {
		return nil, err
	}
	key, err := auth.ParseCertificateRequest(request.GetCertificateRequest())
	if err != nil {
		return nil, err
	}
	var fresh bool
	// A write that the caller abandoned must still be followed by the revocation.
	_, err = r.records.Update(context.WithoutCancel(ctx), name, func(record *storev1.Cluster) error {
		// The session that this renews may be another replica's.
		if r.roster.Replicated() {
			record.CertifiedUntil = timestamppb.New(time.Now().Add(r.options.CertificateLifetime))
		}
		if fresh = !bytes.Equal(record.GetAgentKey(), key.Fingerprint); !fresh {
			return nil
		}
		if err := redeem(name, record.GetGrant(), request.GetSecret()); err != nil {
			return err
		}
		if s := r.session(name); s != nil {
			s.stamp(record.GetSummary())
		}
		record.AgentKey, record.Local, record.Connected, record.Session = key.Fingerprint, false, false, ""
		record.Summary.Refusal = ""
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		err = unknownToken(name)
	}
	if err != nil {
		r.log.Warn("refused an enrolment", "cluster", name, "error", err)
		r.options.Audit.Agent(ctx, "enrol", name, err)
		return nil, err
	}
	r.tell(name)
	if fresh {
		r.log.Info("an agent redeemed the join token", "cluster", name)
		r.revoke(name, key.Fingerprint, replaced(name))
	}
	if err := r.options.Audit.Enrolment(ctx, name, fresh); err != nil {
		return nil, err
	}

	certificate, err := r.options.Authority.IssueAgent(name, key, r.options.CertificateLifetime)
	if err != nil {
		return nil, err
	}
	// The session has proved that it holds this key, so a renewal need not break it.
	if s := r.session(name); s != nil && bytes.Equal(s.key, key.Fingerprint) {
		s.expiry.Reset(r.options.CertificateLifetime)
	}
	return &agentv1.EnrolResponse{Certificate: certificate}, nil
}

func redeem(name string, grant *storev1.JoinGrant, secret []byte) error {
	hash, expires := sha256.Sum256(secret), grant.GetExpires().AsTime()
	switch {
	case subtle.ConstantTimeCompare(hash[:], grant.GetSecretHash()) != 1:
		return unknownToken(name)
	case grant.GetRedeemed():
		return problem.New(problem.Unauthenticated,
			"the join token of cluster %s was already used by another agent: get a new one with `flotilla cluster add %[1]s --reissue`", name)
	case time.Now().After(expires):
		return problem.New(problem.Unauthenticated,
			"the join token of cluster %s expired at %s: get a new one with `flotilla cluster add %[1]s --reissue`", name, expires.Format(time.RFC3339))
	}
	grant.Redeemed = true
	return nil
}

// unknownToken doesn't tell a stranger which clusters exist.
func unknownToken(name string) error {
	return problem.New(problem.Unauthenticated,
		"the join token of cluster %s is not valid: the cluster was removed, or has a newer token; get one with `flotilla cluster add`", name)
}
