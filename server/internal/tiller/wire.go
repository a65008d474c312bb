package tiller

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Whoever can write a ConfigMap can write one that swells a thousandfold.
const (
	maxUnpacked = 32 << 20
	maxFields   = 1 << 18
)

// A decoder's own message could quote the values in the record.
var errNotARelease = problem.New(problem.Invalid, "it does not hold a Helm 2 release")

// unpack returns a record's protobuf. The earliest Tillers did not compress it.
func unpack(text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return nil, errNotARelease
	}
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, maxUnpacked+1))
	}
	switch {
	case err != nil:
		return nil, errNotARelease
	case len(data) > maxUnpacked:
		return nil, problem.New(problem.Invalid, "it unpacks to more than the limit of %d MiB", maxUnpacked>>20)
	}
	return data, nil
}

// A decoder reads the messages of one record, and keeps the first fault, after
// which every message is empty.
type decoder struct {
	fields int
	fault  error
}

// A message has the values of its fields, by number.
type message struct {
	decoder *decoder
	values  map[protowire.Number][][]byte
}

// parse keeps a varint as its bytes, so that packed and plain lists read the same.
func (d *decoder) parse(data []byte) message {
	m := message{decoder: d, values: map[protowire.Number][][]byte{}}
	for len(data) > 0 && d.fault == nil {
		number, kind, length := protowire.ConsumeField(data)
		if d.fields++; d.fields > maxFields {
			d.fault = problem.New(problem.Invalid, "it has more than the limit of %d fields", maxFields)
		} else if length < 0 {
			d.fault = errNotARelease
		} else {
			_, _, tag := protowire.ConsumeTag(data)
			value := data[tag:length]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			m.values[number], data = append(m.values[number], value), data[length:]
		}
	}
	return m
}

func (m message) bytes(number protowire.Number) []byte {
	if values := m.values[number]; len(values) > 0 {
		return values[len(values)-1]
	}
	return nil
}

func (m message) text(number protowire.Number) string {
	return strings.ToValidUTF8(string(m.bytes(number)), "\ufffd")
}

func (m message) texts(number protowire.Number) (texts []string) {
	for _, value := range m.values[number] {
		texts = append(texts, string(value))
	}
	return texts
}

func (m message) integer(number protowire.Number) int64 {
	value, _ := protowire.ConsumeVarint(m.bytes(number))
	return int64(value)
}

// names returns the names of a repeated enum's values, each once. Its values are
// all below 128, and so one byte each.
func (m message) names(number protowire.Number, byValue []string) (names []string) {
	seen := make([]bool, len(byValue))
	for _, value := range bytes.Join(m.values[number], nil) {
		if int(value) < len(byValue) && byValue[value] != "" && !seen[value] {
			names, seen[value] = append(names, byValue[value]), true
		}
	}
	return names
}

func (m message) child(number protowire.Number) message { return m.decoder.parse(m.bytes(number)) }

func (m message) children(number protowire.Number) (children []message) {
	for _, value := range m.values[number] {
		children = append(children, m.decoder.parse(value))
	}
	return children
}

func (m message) time(number protowire.Number) *timestamppb.Timestamp {
	t := m.child(number)
	if stamp := timestamppb.New(time.Unix(t.integer(1), t.integer(2))); stamp.GetSeconds() > 0 && stamp.IsValid() {
		return stamp
	}
	return nil
}
