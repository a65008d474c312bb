// Package tunnel makes byte streams out of the subjects of a NATS cluster that
// is trusted with nothing. It has no cryptography: its users run TLS inside it.
//
// A message is a kind, a number and data. A tunnel repairs nothing: it drops a
// message that it has had before, and ends on a gap. It has no flow control
// either, so what runs inside must keep less than maxUnread under way.
package tunnel
