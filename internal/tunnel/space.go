package tunnel

import (
	"encoding/hex"
	"strings"
)

// Network is the network of a tunnel's addresses.
const Network = "nats"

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

// Anyone is the name to which all listeners of a Space answer, one at a time.
const Anyone = "any"
