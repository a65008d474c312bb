package link

import "time"

// The protocol versions that this build speaks.
const (
	Protocol       = 1
	OldestProtocol = 1
)

// The limits on one message, before compression.
const (
	// MaxRequest bounds what the server sends: a command with all its content.
	MaxRequest = 256 << 20
	// MaxReply bounds what an agent sends. The server buffers at most twice
	// this for one session.
	MaxReply = 64 << 20
)

// MaxFrame bounds an encoded frame. It is well below NATS's 1 MiB.
const MaxFrame = 128 << 10

const (
	chunkSize = 32 << 10
	// chunkOverhead makes empty chunks count against the window too.
	chunkOverhead = 64
	// window is all that a broker ever holds for one direction of a session,
	// and all that a new call can find queued ahead of it.
	window = 1 << 20

	heartbeatInterval = 3 * time.Second
	// Beats are counted, not time, so that a process that was itself paused
	// does not blame its peer.
	maxSilentBeats = 4
	helloTimeout   = 10 * time.Second
	// lingerTimeout bounds the wait for last words to leave.
	lingerTimeout = time.Second
)
