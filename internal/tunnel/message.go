package tunnel

import (
	"encoding/binary"
)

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
