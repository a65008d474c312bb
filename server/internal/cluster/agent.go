package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/version"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// largestScope bounds what an agent can have stored and listed with its cluster.
const largestScope = 64 << 10

// Serve makes conn the session of the agent's cluster, or refuses it. It returns
// once conn is closed and the agent has been told why.
func (r *Registry) Serve(agent auth.Agent, transport flotillav1.Transport, conn *link.Conn) {
	// A connection would otherwise outlive its certificate.
	expiry := time.AfterFunc(time.Until(agent.Expires), func() {
		conn.End(problem.New(problem.Unauthenticated, "the certificate of cluster %s expired", agent.Cluster))
	})
	defer expiry.Stop()

	err := r.admit(conn, &session{
		name: agent.Cluster, key: agent.Key, expiry: expiry, transport: transport,
		ctx: conn.Context(), end: conn.End, lastHeard: conn.LastHeard,
	})
	if err == nil {
		<-conn.Context().Done()
	} else {
		r.log.Warn("refused a session", "cluster", agent.Cluster, "error", err)
		r.options.Audit.Agent(conn.Context(), "connect", agent.Cluster, err)
	}
	conn.Close(err)
}

func (r *Registry) admit(conn *link.Conn, s *session) error {
	hello, err := link.AwaitAgent(r.ctx, conn)
	if err != nil {
		return err
	}
	s.agentVersion, s.kubernetesVersion = printable(hello.GetVersion()), printable(hello.GetKubernetesVersion())
	if s.scope = hello.GetScope(); proto.Size(s.scope) > largestScope {
		return problem.New(problem.Limit, "the agent's scope is over the limit of %d KiB: give it fewer --namespaces", largestScope>>10)
	}

	r.admission.RLock()
	defer r.admission.RUnlock()
	entry, err := r.records.Get(s.ctx, s.name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return removed(s.name)
	case err != nil:
		return err
	case !bytes.Equal(entry.Value.GetAgentKey(), s.key):
		return replaced(s.name)
	}
	if err := version.CheckSkew(hello.GetVersion(), version.String()); err != nil {
		return r.refuse(s, err)
	}
	if err := r.claim(s); err != nil {
		return err
	}
	s.module = link.Welcome(conn, hello)
	return r.begin(s)
}

// refuse leaves in the record why an agent is turned away. The agent keeps its
// identity and goes on calling, so putting either side right is enough.
func (r *Registry) refuse(s *session, cause error) error {
	_, err := r.records.Update(s.ctx, s.name, func(record *storev1.Cluster) error {
		if !r.online(record) {
			record.Summary.AgentVersion, record.Summary.Refusal = s.agentVersion, cause.Error()
			record.Connected, record.Session = false, ""
		}
		return nil
	})
	if err != nil {
		r.log.Warn("could not record a refusal", "cluster", s.name, "error", err)
	}
	return problem.New(problem.Invalid, "%w", cause)
}

// printable makes an agent's own words fit for a table.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, fmt.Sprintf("%.64s", text))
}

func removed(name string) error {
	return problem.New(problem.Unauthenticated, "cluster %s was removed from the server", name)
}

func replaced(name string) error {
	return problem.New(problem.Unauthenticated, "this agent's credential is revoked: cluster %s has a newer join token", name)
}
