package session

import (
	"context"
	"net"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/natsclient"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

func TestAFrozenNATSServerLeavesTimeForTheNext(t *testing.T) {
	var settings natsclient.Settings
	called := make(chan net.Conn, 2)
	ctx, cancel := context.WithTimeout(t.Context(), dialTimeout)
	defer cancel()
	for range cap(called) {
		frozen, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer frozen.Close()
		settings.URLs = append(settings.URLs, "nats://"+frozen.Addr().String())
		go func() {
			if conn, err := frozen.Accept(); err == nil {
				if called <- conn; len(called) == cap(called) {
					cancel()
				}
			}
		}()
	}
	_, err := throughNATS(settings, &agentv1.JoinToken{}).(grpcCarrier).open(ctx, "")
	if len(called) != cap(called) {
		t.Errorf("it called %d of the servers, and gave %v", len(called), err)
	}
}
