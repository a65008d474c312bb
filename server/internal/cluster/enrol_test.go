package cluster_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestTokenBindsOneKey(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		request := r.add("a", false)
		r.enrol(request)
		r.wantRefused(r.withNewKey("a", request.GetSecret()), "already used")

		// The same key is welcome long after, even without the secret.
		time.Sleep(25 * time.Hour)
		r.enrol(request)
		request.Secret = nil
		check(t, r.dial(r.enrol(request)).Err())
	})
}

func TestOneOfManyKeysWinsAToken(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		secret := r.add("a", false).GetSecret()
		var won atomic.Int32
		var rivals sync.WaitGroup
		for range 16 {
			request := r.withNewKey("a", secret)
			rivals.Go(func() {
				if _, err := r.Enrol(t.Context(), request); err == nil {
					won.Add(1)
				}
			})
		}
		rivals.Wait()
		if won.Load() != 1 {
			t.Errorf("%d keys won", won.Load())
		}
	})
}

func TestTokenIsForItsClusterAndItsTime(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		a, b := r.add("a", false), r.add("b", false)
		check(t, r.ServeLocal(t.Context(), "local", nil, ""))
		r.enrol(a)
		for _, other := range []string{"b", "absent", "local"} {
			a.Cluster = other
			r.wantRefused(a, "not valid")
			r.wantRefused(r.withNewKey(other, nil), "not valid")
		}
		time.Sleep(24*time.Hour + time.Second)
		r.wantRefused(b, "expired")
		r.wantState("b", pending)
	})
}

func TestBadRequestSpendsNoToken(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		request := r.add("a", false)
		last := &request.CertificateRequest[len(request.CertificateRequest)-1]
		*last++
		_, err := r.Enrol(t.Context(), request)
		want(t, err, problem.Invalid, "not signed")
		r.enrol(r.withNewKey("a", request.GetSecret()))
	})
}

func TestRedeemingAReissuedTokenRevokes(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		first := r.add("a", false)
		old := r.enrol(first)
		session := r.dial(old)
		unused, newest := r.add("a", true), r.add("a", true)
		r.wantRefused(unused, "newer token")
		check(t, session.Err())

		agent := r.enrol(newest)
		r.wantState("a", offline)
		want(t, session.Err(), problem.Unauthenticated, "revoked")
		r.wantRefused(first, "newer token")

		current := r.dial(agent)
		want(t, r.dial(old).Err(), problem.Unauthenticated, "revoked")
		check(t, current.Err())
	})
}

func TestRemovalRevokes(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		agent := r.enrol(r.add("a", false))
		session := r.dial(agent)
		check(t, r.Remove(t.Context(), "a"))
		want(t, r.wantConnect("a", 0), problem.ClusterNotFound, `"a"`)
		synctest.Wait()
		want(t, session.Err(), problem.Unauthenticated, "removed")
		want(t, r.dial(agent).Err(), problem.Unauthenticated, "removed")

		r.add("a", false)
		want(t, r.dial(agent).Err(), problem.Unauthenticated, "revoked")
		r.wantState("a", pending)
	})
}

func TestSessionLastsAsLongAsItsCertificates(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		request := r.add("a", false)
		session := r.dial(r.enrol(request))
		for range 4 {
			time.Sleep(certificateLifetime / 2)
			r.enrol(request)
		}
		time.Sleep(certificateLifetime - time.Second)
		check(t, session.Err())
		time.Sleep(2 * time.Second)
		want(t, session.Err(), problem.Unauthenticated, "expired")
	})
}
