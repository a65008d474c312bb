package present

import (
	"fmt"
	"testing"
)

func TestValuesAreComparedByKey(t *testing.T) {
	type m = map[string]any
	before := m{"same": int64(2), "image": m{"tag": "1", "name": "web"}, "old": m{"a": 1}, "env": []any{m{"name": "A"}}, "shape": m{"a": 1}}
	after := m{"same": 2.0, "image": m{"tag": "2", "name": "web"}, "probe": nil, "env": []any{m{"name": "B"}}, "shape": "flat", "a.io/b": m{}}
	const want = `[{a\.io/b added} {env changed} {image.tag changed} {old.a removed} {probe added} {shape changed}]`
	if got := fmt.Sprint(compareValues("", before, after)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := compareValues("", after, after); len(got) > 0 {
		t.Errorf("values differ from themselves in %v", got)
	}
}
