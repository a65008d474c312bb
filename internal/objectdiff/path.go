package objectdiff

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path leads to a field, or with wildcards to several.
type Path []Segment

// Segment is one step of a path: into a map, or to an item of a list.
type Segment struct {
	kind segmentKind
	// name is a map's key, or the field by which an item is known.
	name  string
	value string
	index int
}

type segmentKind int

const (
	mapKey segmentKind = iota
	keyedItem
	indexedItem
	anyKey
	anyItem
)

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	plainKey       = regexp.MustCompile(`^[\w/:$@+-]+$`)
	plainValue     = regexp.MustCompile(`^[\w/:$@+.-]+$`)
	segmentPattern = regexp.MustCompile(`^(?:\.([^.\[\]"\s]+)|\.(` + quoted + `)|\.?\[(` + quoted + `)\]|\[(\d{1,9}|\*)\]|\[(\w+)=(` + quoted + `|[^\]"]+)\])`)
)

// Key returns the key of a segment that leads into a map.
func (s Segment) Key() (string, bool) { return s.name, s.kind == mapKey }

// Selects reports whether the segment leads to the given item of a list.
func (s Segment) Selects(index int, item any) bool {
	if s.kind == keyedItem {
		value, ok := keyOf(item, s.name)
		return ok && value == s.value
	}
	return s.kind == anyItem || s.kind == indexedItem && s.index == index
}

func (p Path) with(s Segment) Path { return append(p[:len(p):len(p)], s) }

// String returns the form that ParsePath reads.
func (p Path) String() string {
	var text strings.Builder
	for _, s := range p {
		switch {
		case s.kind == anyKey:
			text.WriteString(".*")
		case s.kind == anyItem:
			text.WriteString("[*]")
		case s.kind == indexedItem:
			fmt.Fprintf(&text, "[%d]", s.index)
		case s.kind == keyedItem && plainValue.MatchString(s.value):
			fmt.Fprintf(&text, "[%s=%s]", s.name, s.value)
		case s.kind == keyedItem:
			fmt.Fprintf(&text, "[%s=%q]", s.name, s.value)
		case plainKey.MatchString(s.name):
			text.WriteString("." + s.name)
		default:
			fmt.Fprintf(&text, "[%q]", s.name)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// ParsePath reads a path such as `spec.containers[name=web].args[0]` or
// `data["app.conf"]`. A `*` stands for any key, and `[*]` for any item.
func ParsePath(text string) (Path, error) {
	if strings.HasPrefix(text, "/") {
		return nil, errors.New("separate the fields with dots, as in spec.replicas")
	}
	var path Path
	for rest := "." + strings.TrimPrefix(text, "."); rest != ""; {
		match := segmentPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf(`expected a field, ["a.key"], [name=VALUE], [INDEX] or [*] at %.40q`, rest)
		}
		segment, err := segmentOf(match)
		if err != nil {
			return nil, fmt.Errorf("bad quoting in %.40q", match[0])
		}
		path, rest = append(path, segment), rest[len(match[0]):]
	}
	return path, nil
}

func segmentOf(match []string) (s Segment, err error) {
	switch plain, key, index, value := match[1], match[2]+match[3], match[4], match[6]; {
	case plain == "*":
		s.kind = anyKey
	case plain != "":
		s.name = plain
	case key != "":
		s.name, err = strconv.Unquote(key)
	case index == "*":
		s.kind = anyItem
	case index != "":
		s.kind = indexedItem
		s.index, err = strconv.Atoi(index)
	default:
		s = Segment{kind: keyedItem, name: match[5], value: value}
		if strings.HasPrefix(value, `"`) {
			s.value, err = strconv.Unquote(value)
		}
	}
	return s, err
}
