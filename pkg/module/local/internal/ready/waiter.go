// Package ready waits, by watches, for objects to be ready, finished or gone,
// and says why when they are not.
//
// A wait that fails or runs out of time returns problem.NotReady, or for a hook
// problem.HookFailed; one that ran out of time also wraps ErrTimeout. A wait
// whose context ends returns an error that wraps ctx.Err() and, like one that
// loses the API server for long, has the reason problem.Unavailable.
package ready

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/types"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// ErrTimeout is wrapped by the error of a wait that ran out of time.
var ErrTimeout = errors.New("timed out")

const (
	defaultTimeout = 5 * time.Minute
	// lastLook is the least that a resumed wait gets, unless its timeout is short:
	// what it waits for may have come about while nobody watched.
	lastLook = 10 * time.Second
)

// Waiter waits on behalf of one command. Its methods call Events in turn, and
// not after they return.
type Waiter struct {
	Kube *kube.Client
	// Timeout bounds each wait. The default is 5 minutes.
	Timeout time.Duration
	// Began, if set, is when an earlier attempt began the wait.
	Began time.Time
	// Events may be nil.
	Events module.Events
}

// Target is an object to wait for.
type Target struct {
	Resource kube.Resource
	// Namespace is empty if the resource is cluster-scoped.
	Namespace, Name string
	// UID, if set, makes another object of the same name count as absent.
	UID types.UID
}

func (t Target) id() manifest.ID {
	return manifest.ID{GroupKind: t.Resource.GroupKind(), Namespace: t.Namespace, Name: t.Name}
}

func (t Target) kind() string { return t.Resource.GroupKind().String() }

// serial returns a Waiter whose Events is set, and may be called concurrently.
func (w Waiter) serial() Waiter {
	var mu sync.Mutex
	events := w.Events
	w.Events = func(event *flotillav1.Event) {
		if events != nil {
			mu.Lock()
			defer mu.Unlock()
			event.Time = timestamppb.Now()
			events(event)
		}
	}
	return w
}

func (w Waiter) warn(format string, args ...any) {
	w.Events(&flotillav1.Event{Detail: &flotillav1.Event_Warning{Warning: Clean(fmt.Sprintf(format, args...))}})
}
