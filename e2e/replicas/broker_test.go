package replicas_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
)

// A tunnel's message is a kind, a number and data.
const kindData, headerSize = 3, 9

// The first byte of a TLS record.
const tlsCipherChange, tlsHandshake, tlsData = 20, 22, 23

func login(t *testing.T, user string) *nats.Conn {
	client, err := nats.Connect(replicas.Brokers[0].URL, nats.UserInfo(user, fleet.NATSPassword(user)), nats.Timeout(time.Minute),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	fleettest.Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// tap stands for a hostile broker. With two users' rights it sees all of the
// replicas' and edge-1's messages, and can publish in anyone's name.
type tap struct {
	server, agent *nats.Conn

	mu   sync.Mutex
	seen []*nats.Msg
}

func newTap(t *testing.T) *tap {
	w := &tap{server: login(t, "flotilla-server"), agent: login(t, "edge-1")}
	for subject, client := range map[string]*nats.Conn{"flotilla.*.agent.up.>": w.server, "flotilla.*.replica.>": w.server, "flotilla.*.agent.down.edge-1.>": w.agent} {
		_, err := client.Subscribe(subject, func(message *nats.Msg) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.seen = append(w.seen, message)
		})
		fleettest.Check(t, errors.Join(err, client.Flush(), client.LastError()))
	}
	return w
}

// data returns the messages with data whose subjects hold a text.
func (w *tap) data(text string) []*nats.Msg {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.seen), func(m *nats.Msg) bool {
		return !strings.Contains(m.Subject, text) || len(m.Data) <= headerSize || m.Data[0] != kindData
	})
}

func (w *tap) publish(t *testing.T, subject string, data []byte) {
	client := w.server
	if strings.Contains(subject, ".agent.up.") {
		client = w.agent
	}
	fleettest.Check(t, errors.Join(client.Publish(subject, data), client.Flush(), client.LastError()))
}

// inject sends the largest message of the newest tunnel again, under the numbers
// that its receiver may expect next, until another tunnel takes its place.
func (w *tap) inject(t *testing.T, direction string, alter func([]byte)) {
	all := w.data(direction)
	subject := all[len(all)-1].Subject
	fleettest.Eventually(t, func() error {
		own := w.data(subject)
		sealed := slices.DeleteFunc(slices.Clone(own), func(m *nats.Msg) bool { return m.Data[headerSize] != tlsData })
		if len(sealed) == 0 {
			return errors.New("the tunnel is still in its handshake")
		}
		forged := slices.Clone(slices.MaxFunc(sealed, func(a, b *nats.Msg) int { return len(a.Data) - len(b.Data) }).Data)
		alter(forged)
		var newest uint64
		for _, m := range own {
			newest = max(newest, binary.BigEndian.Uint64(m.Data[1:]))
		}
		binary.BigEndian.PutUint64(forged[1:], newest+1)
		w.publish(t, subject, forged)
		if !slices.ContainsFunc(w.data(direction)[len(all):], func(m *nats.Msg) bool { return m.Subject != subject }) {
			return fmt.Errorf("the tunnel %s is still in use", subject)
		}
		return nil
	})
}

func TestTheBrokerCanNeitherReadNorForge(t *testing.T) {
	w := newTap(t)
	s := newSite(t, fleet.NATS)
	const secret = "correct-horse-battery-staple"
	other := s.at(s.holder() + 1)
	other.OK("install", "app", chart(t), "--create-namespace", "--set", "value="+secret)
	fleettest.Mentions(t, other.OK("plan", "app", chart(t), "--set", "value=next", "--full"), secret)

	token, err := jointoken.Parse(s.token)
	fleettest.Check(t, err)
	for _, way := range []string{".agent.up.", ".agent.down.", ".replica.up.", ".replica.down."} {
		var stream []byte
		for _, message := range w.data(way) {
			stream = append(stream, message.Data[headerSize:]...)
			// Compression could hide a text too, but would not make TLS records of it.
			if kind := message.Data[headerSize]; kind != tlsCipherChange && kind != tlsHandshake && kind != tlsData {
				t.Errorf("a message on %s is no TLS record: %.40q", message.Subject, message.Data)
			}
		}
		if len(stream) < 500 {
			t.Errorf("the tap saw only %d bytes on %s", len(stream), way)
		}
		for _, plain := range []string{secret, s.namespace, "ConfigMap", "flotilla.agent.v1", string(token.GetSecret())} {
			if bytes.Contains(stream, []byte(plain)) {
				t.Errorf("%s carries %q in the clear", way, plain)
			}
		}
	}

	// Everything is sent again as it was, and then with new numbers, whole or altered.
	other.OK("upgrade", "app", chart(t), "--set", "value=final")
	for _, message := range w.data("") {
		w.publish(t, message.Subject, message.Data)
	}
	other.OK("status", "app")
	w.inject(t, ".agent.down.", func([]byte) {})
	fleettest.Mentions(t, s.agent.LogTail(), "tls: bad record MAC")
	other.OK("status", "app")
	w.inject(t, ".agent.up.", func(data []byte) { data[len(data)/2]++ })

	s.holder()
	s.wantValue("final")
	if history := fleettest.JSON[[]struct{}](other, "history", "app"); len(history) != 2 {
		t.Errorf("the release has %d revisions", len(history))
	}
}

func TestOneAgentsUserReachesNothingElse(t *testing.T) {
	for _, subject := range []string{"flotilla.x.agent.up.edge-1.x.any", "flotilla.x.agent.down.edge-1.x", "flotilla.x.replica.up.x.x.x", "_INBOX.x"} {
		publisher, subscriber := login(t, "edge-2"), login(t, "edge-2")
		_, err := subscriber.SubscribeSync(subject)
		fleettest.Check(t, errors.Join(err, publisher.Publish(subject, nil), publisher.Flush(), subscriber.Flush()))
		if !errors.Is(publisher.LastError(), nats.ErrPermissionViolation) || !errors.Is(subscriber.LastError(), nats.ErrPermissionViolation) {
			t.Errorf("%s: publishing gave %v, and subscribing %v", subject, publisher.LastError(), subscriber.LastError())
		}
	}
}
