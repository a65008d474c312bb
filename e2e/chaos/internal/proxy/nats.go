package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

// natsMessage is a line of NATS's client protocol, and the payload that follows
// some, each with its line end.
type natsMessage struct{ line, payload string }

func (m natsMessage) decode(into proto.Message) error {
	return proto.Unmarshal([]byte(strings.TrimSuffix(m.payload, "\r\n")), into)
}

func (m natsMessage) frame() *agentv1.Frame {
	frame := &agentv1.Frame{}
	if m.payload == "" || m.decode(frame) != nil {
		return nil
	}
	return frame
}

func readNATS(from *bufio.Reader) (natsMessage, error) {
	line, err := from.ReadString('\n')
	if err != nil || !strings.HasPrefix(line, "PUB ") && !strings.HasPrefix(line, "MSG ") {
		return natsMessage{line: line}, err
	}
	words := strings.Fields(line)
	size, err := strconv.Atoi(words[len(words)-1])
	if err != nil {
		return natsMessage{}, err
	}
	payload := make([]byte, size+len("\r\n"))
	_, err = io.ReadFull(from, payload)
	return natsMessage{line, string(payload)}, err
}

func (r *Relay) relayNATS(ctx context.Context, agent net.Conn) error {
	defer agent.Close()
	broker, err := new(net.Dialer).DialContext(ctx, "tcp", r.natsAddress)
	if err != nil {
		return err
	}
	defer broker.Close()
	// The broker greets in the clear, and then waits for TLS.
	greeting, err := readNATS(bufio.NewReader(broker))
	if err != nil {
		return err
	}
	if _, err := io.WriteString(agent, greeting.line); err != nil {
		return err
	}

	near, far := tls.Server(agent, r.toAgent()), tls.Client(broker, r.toServer)
	if err := near.HandshakeContext(ctx); err != nil {
		return err
	}
	if len(near.ConnectionState().PeerCertificates) == 0 {
		return r.enrolNATS(ctx, near, greeting)
	}

	var both errgroup.Group
	carry := func(direction Direction, to, from net.Conn) {
		both.Go(func() error {
			defer to.Close()
			reader := bufio.NewReader(from)
			return pump(r, direction, func() (natsMessage, error) { return readNATS(reader) }, natsMessage.frame, func(m natsMessage) error {
				_, err := io.WriteString(to, m.line+m.payload)
				return err
			})
		})
	}
	carry(ToServer, far, near)
	carry(ToAgent, near, far)
	return both.Wait()
}

// enrolNATS is as much of a broker as it takes to answer an enrolment.
func (r *Relay) enrolNATS(ctx context.Context, agent net.Conn, greeting natsMessage) error {
	var subscription string
	for reader := bufio.NewReader(agent); ; {
		message, err := readNATS(reader)
		if err != nil {
			return err
		}
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(message.line), " "); verb {
		case "PING":
			// The client waits to be greeted again, now in private.
			fmt.Fprint(agent, "PONG\r\n", greeting.line)
		case "SUB":
			subscription = rest
		case "PUB":
			request := &agentv1.EnrolRequest{}
			if err := message.decode(request); err != nil {
				return err
			}
			response, err := r.Enrol(ctx, request)
			if err != nil {
				return err
			}
			data, err := proto.Marshal(response)
			if err != nil {
				return err
			}
			fmt.Fprintf(agent, "MSG %s %d\r\n%s\r\n", subscription, len(data), data)
		}
	}
}
