package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Claim is one attempt's hold on a release. It lasts until another attempt
// claims the release, after which its methods return problem.Superseded or, if
// the other has the same fence, problem.Unavailable. It is safe for concurrent use.
type Claim struct {
	store  Store
	cmd    *modulev1.Command
	holder string

	// turn is held across each request for the journal, and guards these.
	turn  sync.Mutex
	entry entry
	// own is the journal as this claim last left it.
	own *modulev1.Journal

	mu sync.Mutex
	// confirmed is a time at which the claim certainly held.
	confirmed time.Time
	lost      error
	// unconfirmed is the writes that did not end before then.
	unconfirmed map[*write]struct{}
}

// ErrRefused is wrapped by the error of Claim if the cluster won't store the
// journal, and no attempt has begun the command.
var ErrRefused = errors.New("nothing was changed")

// Claim raises the release's fence to the command's. If the command has already
// finished, the claim's journal has its result. A journal that has been deleted
// is begun again from remembered, which may be nil.
func (s Store) Claim(ctx context.Context, cmd *modulev1.Command, remembered *modulev1.Journal) (*Claim, error) {
	c := &Claim{store: s, cmd: cmd, holder: rand.Text(), confirmed: time.Now(), unconfirmed: map[*write]struct{}{}}
	current, err := s.read(ctx, cmd.GetRelease())
	if err != nil {
		return nil, err
	}
	if current.version == "" && remembered != nil {
		current.Journal = remembered
	}
	c.entry, err = s.update(ctx, cmd.GetRelease(), current, c.take)
	if (problem.Is(err, problem.PermissionDenied) || problem.Is(err, problem.Rejected)) && c.entry.GetCommandId() != cmd.GetId() {
		return nil, fmt.Errorf("%w; %w", err, ErrRefused)
	}
	if err != nil {
		return nil, err
	}
	c.own = c.entry.Journal
	return c, nil
}

func (c *Claim) take(old *modulev1.Journal) (*modulev1.Journal, error) {
	if old.GetHolder() == c.holder {
		return nil, nil
	}
	if err := Admit(c.cmd, old.GetFence(), old.GetCommandId()); err != nil {
		return nil, err
	}
	same := old.GetCommandId() == c.cmd.GetId()
	if same && old.GetResult() != nil && proto.Equal(old.GetFence(), c.cmd.GetFence()) {
		return nil, nil
	}
	next := proto.CloneOf(old)
	next.Fence, next.CommandId, next.Holder = c.cmd.GetFence(), c.cmd.GetId(), c.holder
	if revision := c.cmd.GetRevision(); revision != nil {
		next.Labels = revision.GetLabels()
	}
	if !same {
		next.Result, next.Progress = nil, &modulev1.Progress{Started: timestamppb.Now()}
	}
	return next, nil
}

// Admit returns problem.Superseded unless cmd may follow or repeat the command
// with the given fence and ID.
func Admit(cmd *modulev1.Command, fence *modulev1.Fence, id string) error {
	if order := module.CompareFences(cmd.GetFence(), fence); order > 0 || order == 0 && id == cmd.GetId() {
		return nil
	}
	return problem.New(problem.Superseded, "release %s/%s has had newer work: its fence is %d.%d, and this command's is %d.%d",
		cmd.GetRelease().GetNamespace(), cmd.GetRelease().GetName(),
		fence.GetEpoch(), fence.GetCounter(), cmd.GetFence().GetEpoch(), cmd.GetFence().GetCounter())
}

// Displaced returns the error for an attempt at cmd whose place has been taken
// by the command with the given fence and ID.
func Displaced(cmd *modulev1.Command, fence *modulev1.Fence, id string) error {
	if err := Admit(cmd, fence, id); err != nil {
		return err
	}
	return problem.New(problem.Unavailable, "another attempt has taken over the work on release %s/%s",
		cmd.GetRelease().GetNamespace(), cmd.GetRelease().GetName())
}

// Journal returns the journal as the claim last left it, which must not be changed.
func (c *Claim) Journal() *modulev1.Journal {
	c.turn.Lock()
	defer c.turn.Unlock()
	return c.own
}

// Latest returns the journal as last read, which is another's once the claim is
// lost. It must not be changed.
func (c *Claim) Latest() *modulev1.Journal {
	c.turn.Lock()
	defer c.turn.Unlock()
	return c.entry.Journal
}

// Save stores the command's progress. It is not cut short by the end of ctx.
func (c *Claim) Save(ctx context.Context, progress *modulev1.Progress) error {
	ctx, cancel := linger(ctx)
	defer cancel()
	return c.change(ctx, func(j *modulev1.Journal) { j.Progress = proto.CloneOf(progress) })
}

// Settle stores how the command's steps ended.
func (c *Claim) Settle(ctx context.Context, outcome *modulev1.Result) error {
	return c.fit(ctx, outcome, func(j *modulev1.Journal, stored *modulev1.Result) {
		if j.GetProgress() != nil {
			j.Progress.Outcome = proto.CloneOf(stored)
		}
	})
}

// Finish stores the command's result and, if it wrote, the release's revision.
func (c *Claim) Finish(ctx context.Context, result *modulev1.Result, revision int32) error {
	return c.fit(ctx, result, func(j *modulev1.Journal, stored *modulev1.Result) {
		if j.Result = stored; stored != nil {
			j.Progress = nil
		}
		if result.GetWrote() {
			j.Revision = revision
		}
		if result.GetProblem() == nil && j.GetDisturbances() == c.cmd.GetDisturbances() {
			j.Disturbed, j.Disturbances = nil, 0
		}
	})
}

// fit has edit store as much of a result as the journal has room for.
func (c *Claim) fit(ctx context.Context, result *modulev1.Result, edit func(*modulev1.Journal, *modulev1.Result)) error {
	ctx, cancel := linger(ctx)
	defer cancel()
	store := func(stored *modulev1.Result) error {
		return c.change(ctx, func(j *modulev1.Journal) { edit(j, stored) })
	}
	err := store(result)
	if errors.Is(err, errTooLarge) {
		err = store(abridged(result))
	}
	if errors.Is(err, errTooLarge) {
		// A repeat of the command then resumes it, which is slower but as safe.
		err = store(nil)
	}
	return err
}

func (c *Claim) change(ctx context.Context, edit func(*modulev1.Journal)) (err error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	began := time.Now()
	c.entry, err = c.store.update(ctx, c.cmd.GetRelease(), c.entry, func(old *modulev1.Journal) (*modulev1.Journal, error) {
		if err := c.holds(old); err != nil {
			return nil, err
		}
		next := proto.CloneOf(old)
		edit(next)
		return next, nil
	})
	if err == nil {
		c.own = c.entry.Journal
		c.confirm(began)
	}
	return err
}
