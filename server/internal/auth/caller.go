package auth

import "context"

type agentKey struct{}

// Actor returns the name of the user who makes a call, or "" if no user does.
func Actor(ctx context.Context) string { return CallingUser(ctx).Name }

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
