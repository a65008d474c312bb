package command

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// madeBy yields the operations or rollouts of a user, or all if none is named.
func madeBy[Work interface{ GetActor() string }](user string, all iter.Seq2[Work, error]) iter.Seq2[Work, error] {
	return func(yield func(Work, error) bool) {
		for work, err := range all {
			if (err != nil || user == "" || work.GetActor() == user) && !yield(work, err) {
				return
			}
		}
	}
}

// warnOfWorkLeft names what a user who has lost a credential or a role still has
// under way. The revocation stands if that can't be read, as when it was the caller's own.
func (a *app) warnOfWorkLeft(ctx context.Context, c *client.Client, user string) {
	operations, _ := collect(madeBy(user, c.ListOperations(ctx, &flotillav1.ListOperationsRequest{UnfinishedOnly: true})), 1)
	if len(operations) > 0 {
		a.warn(fmt.Sprintf("%s has unfinished operations, which go on: see flotilla operation list --unfinished --user %s, and stop one with flotilla operation cancel ID", user, shellWord(user)))
	}
	for rollout, err := range madeBy(user, c.ListRollouts(ctx, nil)) {
		state := rollout.GetState()
		if err == nil && (state == flotillav1.RolloutState_ROLLOUT_STATE_RUNNING || state == flotillav1.RolloutState_ROLLOUT_STATE_AWAITING_APPROVAL) {
			a.warn(fmt.Sprintf("rollout %s of %s goes on: to stop it, run flotilla rollout pause %[1]s", rollout.GetId(), user))
		}
	}
}

var plainWord = regexp.MustCompile(`^[-\w@:./]+$`)

// shellWord quotes a name that an issuer chose, for a command that will be pasted.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
