package link

import (
	"context"

	"github.com/flotilla-sh/flotilla/internal/version"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Introduce is the agent's half of the handshake. It returns the server's hello,
// or its refusal. The scope is nil for an agent without limits.
func Introduce(ctx context.Context, conn *Conn, kubernetesVersion string, scope *flotillav1.AgentScope) (*agentv1.Hello, error) {
	conn.Greet(&agentv1.Hello{
		Protocol: Protocol, Version: version.String(),
		KubernetesVersion: kubernetesVersion, ContentCache: contentCache, Scope: scope, HonoursCaller: true,
	})
	hello, err := conn.Greeting(ctx)
	if err != nil {
		return nil, err
	}
	if hello.GetProtocol() < OldestProtocol || hello.GetProtocol() > Protocol {
		return nil, problem.New(problem.Invalid, "server %.40q speaks agent protocol %d, and agent %s speaks %d to %d: run the same version of both",
			hello.GetVersion(), hello.GetProtocol(), version.String(), OldestProtocol, Protocol)
	}
	// An older server doesn't check this itself.
	if err := version.CheckSkew(version.String(), hello.GetVersion()); err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	return hello, nil
}

// AwaitAgent is the start of the server's half. It returns the agent's hello,
// if this build can serve that agent.
func AwaitAgent(ctx context.Context, conn *Conn) (*agentv1.Hello, error) {
	hello, err := conn.Greeting(ctx)
	if err != nil {
		return nil, err
	}
	if hello.GetProtocol() < OldestProtocol {
		return nil, problem.New(problem.Invalid, "agent %.40q speaks protocol %d, and server %s needs at least %d: upgrade the agent",
			hello.GetVersion(), hello.GetProtocol(), version.String(), OldestProtocol)
	}
	return hello, nil
}

// Welcome completes the server's half, and returns the agent's module.
func Welcome(conn *Conn, agent *agentv1.Hello) *Client {
	conn.Greet(&agentv1.Hello{Protocol: min(agent.GetProtocol(), Protocol), Version: version.String()})
	// The agent's figure decides how much the server remembers, so it is capped.
	return &Client{conn: conn, honoursCaller: agent.GetHonoursCaller(), sent: newCache[struct{}](int(min(agent.GetContentCache(), 4*contentCache)))}
}
