package differential_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// facts is what can be seen of a release, by names such as
// "live ConfigMap/settings .data.colour".
type facts map[string]string

const absent = "(absent)"

// add records each leaf of a decoded JSON value, under its path.
func (f facts) add(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			f.add(name+"."+key, child)
		}
		if len(value) > 0 {
			return
		}
	case []any:
		for i, child := range value {
			f.add(fmt.Sprintf("%s[%d]", name, i), child)
		}
		if len(value) > 0 {
			return
		}
	case string:
		f[name] = cmp.Or(value, `""`)
		return
	}
	f[name] = fmt.Sprintf("%#v", value)
}

func (f facts) get(name string) string { return cmp.Or(f[name], absent) }

// differences returns the names of the facts that aren't the same in both.
func (f facts) differences(other facts) []string {
	all := facts{}
	maps.Copy(all, f)
	maps.Copy(all, other)
	maps.DeleteFunc(all, func(name, _ string) bool { return f[name] == other[name] })
	return slices.Sorted(maps.Keys(all))
}
