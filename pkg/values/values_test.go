package values_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/flotilla-sh/flotilla/pkg/values"
)

func TestValuesKeepTheirTypes(t *testing.T) {
	want := map[string]any{
		"set": int64(1000000), "file": float64(1000000), "huge": 1e21, "exact": int64(math.MaxInt64), "zero": float64(0),
		"nested": map[string]any{"list": []any{int64(1), 1.5, "1", nil, true, map[string]any{}}}, "removed": nil,
		"binary": []any{"\xfe\xed\x00\"\\\xc3é\n\ufffd\\udc80", map[string]any{"text": `\udc80 𐂀`}},
	}
	data, err := values.Encode(want)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := values.Decode(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s came back as %#v, %v", data, got, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, text := range []string{"[]", "{", `{} {}`, `{"a":1e999}`} {
		if got, err := values.Decode([]byte(text)); err == nil {
			t.Errorf("%s decoded as %v", text, got)
		}
	}
	if data, err := values.Encode(map[string]any{"a": math.Inf(1)}); err == nil {
		t.Errorf("infinity encoded as %s", data)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{``, `null`, `{"a":["\ud800\udc80\udcff\\udc80"]}`, `{"a":[1,1.0,-0,-0.0,1e3,18446744073709551616,{"b":null}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := values.Decode(data)
		if err != nil {
			return
		}
		encoded, err := values.Encode(first)
		if err != nil {
			t.Fatal(err)
		}
		if second, err := values.Decode(encoded); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%#v came back as %#v, %v", first, second, err)
		}
	})
}
