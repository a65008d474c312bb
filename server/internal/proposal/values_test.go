package proposal

import (
	"reflect"
	"testing"
)

func TestATargetPathGetsTheBytesAsTheyAre(t *testing.T) {
	const data = "\xfe\xed,a=b\\{c}"
	for path, want := range map[string]map[string]any{
		"db.password":        {"db": map[string]any{"password": data}},
		"keys[0]":            {"keys": []any{data}},
		`files.store\.jks`:   {"files": map[string]any{"store.jks": data}},
		"hosts.first,second": {"hosts": map[string]any{"first,second": data}},
	} {
		if got, err := parse([]byte(data), path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
}
