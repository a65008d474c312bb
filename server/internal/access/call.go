package access

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

// call is one RPC under way.
type call struct {
	*Guard
	method string
	needs  permission
	// delegated is set for an agent's call, which the registry of clusters judges and audits.
	delegated bool
	// user is as its credential has it, without bindings.
	user   auth.User
	rights *Rights

	entry *flotillav1.AuditEntry
	// begun is the entry that was written ahead of the change.
	begun *audit.Stored
	// asked and answered are set by the first message each way.
	asked, answered bool
}

func (g *Guard) newCall(ctx context.Context, method string) *call {
	c := &call{Guard: g, method: method, needs: g.permissions[method], entry: audit.Call(method)}
	c.entry.Source = audit.Source(ctx)
	return c
}

// request checks the call's first message, before its method sees it.
func (c *call) request(ctx context.Context, request proto.Message) error {
	if c.delegated || c.asked {
		return nil
	}
	audit.Request(c.entry, request)
	if err := c.check(request); err != nil {
		return err
	}
	if c.asked = true; c.needs.audit != ahead {
		return nil
	}
	c.entry.Outcome = flotillav1.AuditOutcome_AUDIT_OUTCOME_UNKNOWN
	begun, err := c.parts.Audit.Record(ctx, c.entry)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	c.begun = &begun
	return nil
}

func (c *call) check(request proto.Message) error {
	switch role := c.needs.role; {
	case c.needs.scope == everywhere:
		return c.rights.Need(role, confine.Cluster, confine.Cluster)
	case c.needs.scope == onRelease:
		ref := audit.ReleaseIn(request)
		return c.rights.Need(role, ref.GetCluster(), ref.GetNamespace())
	case c.rights.highest() < role:
		return c.rights.lacks(role, "that %s needs", c.name())
	}
	return nil
}

// respond checks each message before it is sent.
func (c *call) respond(ctx context.Context, response proto.Message) error {
	switch {
	case c.delegated:
		return nil
	case !c.asked, c.needs.scope == inMethod && !c.rights.consulted.Load():
		return problem.New(problem.Internal, "%s answered without checking its caller's rights", c.name())
	}
	if err := c.rights.failure(); err != nil || c.answered {
		return err
	}
	if c.answered = true; c.needs.audit == refusalsOnly {
		return nil
	}
	audit.Response(audit.Conclude(c.entry, nil), response)
	switch c.needs.audit {
	case ahead:
		c.parts.Audit.Amend(ctx, *c.begun)
	case disclosure:
		c.parts.Audit.Mention(ctx, c.entry)
	default:
		if _, err := c.parts.Audit.Record(ctx, c.entry); err != nil {
			return fmt.Errorf("the request was stored and may take effect: %w", err)
		}
	}
	return nil
}

// end audits a call that has failed, and returns its error.
func (c *call) end(ctx context.Context, err error) error {
	if err == nil || c.delegated {
		return err
	}
	if c.rights != nil {
		err = cmp.Or(c.rights.failure(), err)
	}
	audit.Conclude(c.entry, err)
	switch {
	case c.begun != nil && !c.answered:
		c.parts.Audit.Amend(ctx, *c.begun)
	// A client that is told to upload its chart asks again.
	case audit.Refused(err), c.needs.audit == onAnswer && c.asked && !c.answered && !problem.Is(err, problem.ContentMissing):
		c.entry.Time, c.entry.Count = nil, 0
		c.parts.Audit.Count(ctx, c.entry)
	}
	return err
}
