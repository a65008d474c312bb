package replica

import (
	"strings"
	"testing"

	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestAFloodOfEventsCostsNoOtherHint(t *testing.T) {
	l := &listener{}
	event := &flotillav1.Event{Detail: &flotillav1.Event_Warning{Warning: strings.Repeat("x", 1<<20)}}
	for range 100 {
		l.add(&replicav1.Hint{Body: &replicav1.Hint_Event{Event: &replicav1.OperationEvent{Event: event}}})
	}
	l.add(&replicav1.Hint{Body: &replicav1.Hint_Cluster{Cluster: "c"}})
	if last := l.waiting[len(l.waiting)-1]; l.behind || l.size > maxBacklog || last.GetCluster() != "c" {
		t.Errorf("behind is %v with %d bytes waiting, the last for cluster %q", l.behind, l.size, last.GetCluster())
	}
}
