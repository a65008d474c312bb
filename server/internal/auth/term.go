package auth

import (
	"context"
	"sync"
	"time"
)

// recheckEvery is how long a call may outlive a credential that was withdrawn
// elsewhere: on another replica, or in a file.
const recheckEvery = 2 * time.Second

// term says when a user's credential ends.
type term struct {
	// expired, if set, is what ends a call at expires.
	expires time.Time
	expired error
	// withdrawn, if set, says why the credential no longer holds. It is asked on
	// behalf of all the calls in open that have this key.
	withdrawn func(context.Context) error
	open      *openCalls
	key       string
}

// While runs call with a context that ends when the user's credential expires
// or is revoked. If call then fails, the error says so.
func (u User) While(ctx context.Context, call func(context.Context) error) error {
	held, end := context.WithCancelCause(ctx)
	defer end(nil)
	for _, t := range u.terms {
		if t.expired != nil {
			defer time.AfterFunc(time.Until(t.expires), func() { end(t.expired) }).Stop()
		}
		if t.withdrawn != nil {
			defer t.open.add(t, &end)()
		}
	}
	err := call(held)
	if err != nil && held.Err() != nil && ctx.Err() == nil {
		return context.Cause(held)
	}
	return err
}

// openCalls are the calls under way, by credential. A credential is rechecked
// once for all its calls, and never for those that are soon over.
type openCalls struct {
	mu     sync.Mutex
	groups map[string]*callGroup
}

type callGroup struct {
	ends    map[*context.CancelCauseFunc]bool
	recheck *time.Timer
}

func (o *openCalls) add(t term, end *context.CancelCauseFunc) (remove func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	group := o.groups[t.key]
	if group == nil {
		group = &callGroup{ends: map[*context.CancelCauseFunc]bool{}}
		group.recheck = time.AfterFunc(recheckEvery, func() { o.recheck(t, group) })
		if o.groups == nil {
			o.groups = map[string]*callGroup{}
		}
		o.groups[t.key] = group
	}
	group.ends[end] = true
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if delete(group.ends, end); len(group.ends) == 0 {
			group.recheck.Stop()
			delete(o.groups, t.key)
		}
	}
}

func (o *openCalls) recheck(t term, group *callGroup) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*recheckEvery)
	defer cancel()
	if err := t.withdrawn(ctx); err != nil {
		o.end(t.key, err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(group.ends) > 0 {
		group.recheck.Reset(recheckEvery)
	}
}

func (o *openCalls) end(key string, why error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if group := o.groups[key]; group != nil {
		for end := range group.ends {
			(*end)(why)
		}
	}
}
