package link

import (
	"bytes"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	compressFrom = 512
	// A field of two bytes can become a struct of hundreds, so a limit on bytes
	// alone would not bound memory. A message may have one field for every
	// bytesPerField of its limit: two million in a reply.
	bytesPerField = 32
	maxDepth      = 64
)

// encoded is a message as it travels. S2 keeps no state between messages, so an
// idle session costs no memory for compression.
type encoded struct {
	data       []byte
	compressed bool
}

func tooLarge(size, limit int) error {
	return problem.New(problem.Limit, "a message of %d MiB between server and agent exceeds the limit of %d MiB", (size+1<<20-1)>>20, limit>>20)
}

func encode(message proto.Message, limit int) (encoded, error) {
	if size := proto.Size(message); size > limit {
		return encoded{}, tooLarge(size, limit)
	}
	data, err := proto.Marshal(message)
	if err != nil {
		return encoded{}, problem.New(problem.Internal, "encoding a message between server and agent: %w", err)
	}
	if len(data) >= compressFrom {
		if packed := s2.EncodeBetter(nil, data); len(packed) < len(data) {
			return encoded{data: packed, compressed: true}, nil
		}
	}
	return encoded{data: data}, nil
}

func decode(in arrival, into proto.Message, limit int) error {
	data := in.pieces[0]
	if len(in.pieces) > 1 {
		data = bytes.Join(in.pieces, nil)
	}
	if in.compressed {
		size, err := s2.DecodedLen(data)
		if err == nil && size > limit {
			return tooLarge(size, limit)
		}
		if data, err = s2.Decode(nil, data); err != nil {
			return violation("%w", err)
		}
	}
	if len(data) > limit {
		return tooLarge(len(data), limit)
	}
	if most := limit / bytesPerField; len(data) > 2*most && countFields(data, into.ProtoReflect().Descriptor(), maxDepth) > most {
		return problem.New(problem.Limit, "a message between server and agent exceeds the limit of %d fields", most)
	}
	if err := (proto.UnmarshalOptions{RecursionLimit: maxDepth}).Unmarshal(data, into); err != nil {
		return violation("%w", err)
	}
	return nil
}

// countFields counts as far as data is well formed and no deeper than depth;
// decoding stops at the same place.
func countFields(data []byte, message protoreflect.MessageDescriptor, depth int) int {
	count := 0
	for len(data) > 0 && depth >= 0 {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		count++
		if field := message.Fields().ByNumber(number); kind == protowire.BytesType && field != nil && field.Message() != nil {
			_, _, tag := protowire.ConsumeTag(data)
			nested, _ := protowire.ConsumeBytes(data[tag:])
			count += countFields(nested, field.Message(), depth-1)
		}
		data = data[length:]
	}
	return count
}
