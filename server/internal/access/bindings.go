package access

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	bindingsKey = "all"
	// maxBindingBytes leaves room for some thousands, in a record that fits every driver.
	maxBindingBytes = 512 << 10
	maxSubject      = 600
)

// Bindings gives grants to the users and groups of certificates and OIDC. They
// are read for each call, so that a change holds at once on every replica.
type Bindings struct {
	table *store.Table[*storev1.Bindings]
}

// NewBindings returns the bindings in a store.
func NewBindings(s *store.Store) *Bindings {
	return &Bindings{table: store.NewTable[*storev1.Bindings](s, "bindings", nil)}
}

// Bindable reports whether a name can be bound. That of a token can't, so that
// nobody gains a role by being given a token with the right name.
func Bindable(name string) bool {
	source, rest, _ := strings.Cut(name, ":")
	return (source == "cert" || source == "oidc") && rest != ""
}

// All returns the bindings, oldest first.
func (b *Bindings) All(ctx context.Context) ([]*flotillav1.Binding, error) {
	entry, err := b.table.Get(ctx, bindingsKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return entry.Value.GetBindings(), err
}

// grantTo returns the user with the grants of its bindings.
func (b *Bindings) grantTo(ctx context.Context, user auth.User) (auth.User, error) {
	if !Bindable(user.Name) {
		return user, nil
	}
	all, err := b.All(ctx)
	user.Grants = slices.Clone(user.Grants)
	for _, binding := range all {
		if binding.GetUser() == user.Name || binding.GetGroup() != "" && slices.Contains(user.Groups, binding.GetGroup()) {
			user.Grants = append(user.Grants, binding.GetGrant())
		}
	}
	return user, err
}

// Create adds a binding, or returns the one that gives the same.
func (b *Bindings) Create(ctx context.Context, by *Rights, wanted *flotillav1.Binding) (made *flotillav1.Binding, err error) {
	if err := checkBinding(wanted); err != nil {
		return nil, err
	}
	grant := proto.CloneOf(wanted.GetGrant())
	grant.Clusters = slices.Compact(slices.Sorted(slices.Values(grant.GetClusters())))
	grant.Namespaces = slices.Compact(slices.Sorted(slices.Values(grant.GetNamespaces())))
	if !by.Manages(grant) {
		return nil, by.lacks(Admin, "in a single grant that holds wherever this one would")
	}
	if _, err := b.table.Create(ctx, bindingsKey, &storev1.Bindings{}); err != nil && !errors.Is(err, store.ErrExists) {
		return nil, err
	}
	_, err = b.table.Update(ctx, bindingsKey, func(all *storev1.Bindings) error {
		for _, made = range all.GetBindings() {
			if made.GetUser() == wanted.GetUser() && made.GetGroup() == wanted.GetGroup() && proto.Equal(made.GetGrant(), grant) {
				return nil
			}
		}
		made = &flotillav1.Binding{
			Id: "b-" + strings.ToLower(rand.Text()[:10]), User: wanted.GetUser(), Group: wanted.GetGroup(), Grant: grant, Actor: by.Name(), Created: timestamppb.Now(),
		}
		if all.Bindings = append(all.Bindings, made); proto.Size(all) > maxBindingBytes {
			return problem.New(problem.Limit, "the bindings together would be over the limit of %d KiB: bind groups in place of users, and selectors in place of names", maxBindingBytes>>10)
		}
		return nil
	})
	return made, err
}

func checkBinding(binding *flotillav1.Binding) error {
	subject := binding.GetUser() + binding.GetGroup()
	switch {
	case (binding.GetUser() == "") == (binding.GetGroup() == ""):
		return problem.New(problem.Invalid, "a binding needs either a user or a group")
	case len(subject) > maxSubject:
		return problem.New(problem.Limit, "the name of the user or group is over the limit of %d bytes", maxSubject)
	case !Bindable(subject) || strings.ContainsFunc(subject, unicode.IsControl):
		return problem.New(problem.Invalid, "%.80q is not a name that starts with cert: or oidc:, as `flotilla whoami` shows them; a token gets its role from `flotilla token create`", subject)
	}
	return auth.CheckGrant(binding.GetGrant())
}

// Delete removes a binding and returns it.
func (b *Bindings) Delete(ctx context.Context, by *Rights, id string) (removed *flotillav1.Binding, err error) {
	_, err = b.table.Update(ctx, bindingsKey, func(all *storev1.Bindings) error {
		i := slices.IndexFunc(all.GetBindings(), func(binding *flotillav1.Binding) bool { return binding.GetId() == id && by.Manages(binding.GetGrant()) })
		if i < 0 {
			return store.ErrNotFound
		}
		removed = all.GetBindings()[i]
		all.Bindings = slices.Delete(all.GetBindings(), i, i+1)
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		err = problem.New(problem.NotFound, "binding %.80q not found: `flotilla access list` shows the known ones", id)
	}
	return removed, by.Conceal(Admin, "binding", id, err, func() bool { return true })
}
