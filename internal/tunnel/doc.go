// Package tunnel makes byte streams out of the subjects of a NATS cluster that
// is trusted with nothing. It has no cryptography: its users run TLS inside it.
//
// A message is a kind, a number and data. A tunnel repairs nothing: it drops a
// message that it has had before, and ends on a gap. It has no flow control
// either, so what runs inside must keep less than maxUnread under way.
package tunnel

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
)

// Network is the network of a tunnel's addresses.
const Network = "nats"

type kind byte

const (
	// kindOpen asks any listener for a tunnel, and kindAccept answers with the listener's name.
	kindOpen kind = iota + 1
	kindAccept
	kindData
	kindClose
)

const (
	headerSize = 1 + 8
	// maxData is far below NATS's default limit on a message.
	maxData   = 32 << 10
	maxUnread = 16 << 20
)

// Anyone is the name to which all listeners of a Space answer, one at a time.
const Anyone = "any"

func encode(k kind, number uint64, data []byte) []byte {
	message := append(make([]byte, 0, headerSize+len(data)), byte(k))
	return append(binary.BigEndian.AppendUint64(message, number), data...)
}

// decode returns kind 0 for what is no message.
func decode(message []byte) (k kind, number uint64, data []byte) {
	if len(message) < headerSize {
		return 0, 0, nil
	}
	return kind(message[0]), binary.BigEndian.Uint64(message[1:]), message[headerSize:]
}

// Space is the stem of the subjects in which callers find listeners:
//
//	SPACE.up.CALLER.TUNNEL.LISTENER
//	SPACE.down.CALLER.TUNNEL
//
// A caller's name leads, so that permissions can keep callers apart.
type Space string

// Agents is where agents call the servers that have an authority's fingerprint.
func Agents(authority []byte) Space { return space(authority, "agent") }

// Replicas is where those servers call each other.
func Replicas(authority []byte) Space { return space(authority, "replica") }

// The fingerprint keeps apart installations that share a NATS account.
func space(authority []byte, use string) Space {
	return Space("flotilla." + hex.EncodeToString(authority[:8]) + "." + use)
}

func (s Space) up(caller, tunnel, listener string) string {
	return string(s) + ".up." + caller + "." + tunnel + "." + listener
}

func (s Space) down(caller, tunnel string) string {
	return string(s) + ".down." + caller + "." + tunnel
}

// parseUp takes a subject that matched s.up("*", "*", NAME).
func (s Space) parseUp(subject string) (caller, tunnel string) {
	caller, rest, _ := strings.Cut(strings.TrimPrefix(subject, string(s)+".up."), ".")
	tunnel, _, _ = strings.Cut(rest, ".")
	return caller, tunnel
}

// plain reports whether a name from the other end is safe as one token of a subject.
func plain(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '-' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	})
}

type address string

func (address) Network() string  { return Network }
func (a address) String() string { return string(a) }
