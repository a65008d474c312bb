package view

import (
	"testing"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestStateSaysWhatIsWaitedFor(t *testing.T) {
	o := &flotillav1.Operation{State: flotillav1.OperationState_OPERATION_STATE_DEFERRED, WaitingFor: "cluster edge-2 to come online"}
	if got, want := stateOf(o), "deferred, waiting for cluster edge-2 to come online"; got != want {
		t.Errorf("the state is %q, want %q", got, want)
	}
}
