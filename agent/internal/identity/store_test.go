package identity

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

func TestKeyOutlivesASecretDeletedWhileJoining(t *testing.T) {
	ctx := t.Context()
	cluster, err := testbed.Start(ctx, testbed.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Stop()
	store := Store{Client: cluster.Client.CoreV1(), Namespace: "agents"}
	id, err := store.Load(ctx, &agentv1.JoinToken{
		Cluster: "edge", GrpcAddress: "127.0.0.1:1", Authority: jointoken.Fingerprint(nil), Secret: make([]byte, jointoken.SecretSize),
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := store.Client.Secrets("agents").Delete(ctx, Name("edge"), metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := store.Confirm(ctx, id); err != nil {
		t.Fatal(err)
	}
	restarted, err := store.Load(ctx, nil)
	if err != nil || !restarted.Joined || !restarted.Key.Equal(id.Key) {
		t.Fatalf("after a restart the agent is not the one that joined: %v", err)
	}
}
