package cases_test

import (
	"encoding/binary"
	"path/filepath"
	"testing"
	"unicode/utf16"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestValuesAsWindowsSavesThem(t *testing.T) {
	r := newRelease(t)
	chart, dir := r.chart(configMap("a", "{{ toJson .Values | quote }}")), t.TempDir()
	const saved = "\ufeffname: Zoë 🚢\r\ntext: |\r\n  one\r\n  two\r\n"
	for name, content := range map[string]string{
		"utf-8": saved, "utf-16le": inUTF16(binary.LittleEndian, saved), "utf-16be": inUTF16(binary.BigEndian, saved),
	} {
		fleettest.Files{name: content}.Write(t, dir)
		r.deploy(chart, "-f", filepath.Join(dir, name), "--set", "from="+name)
		r.want(configMap("a", "x"), ".data.value", `{"from":"`+name+`","name":"Zoë 🚢","text":"one\ntwo\n"}`)
	}
}

func TestStoredValuesKeepTheirTypes(t *testing.T) {
	r := newRelease(t)
	chart := r.chart(configMap("a", `"{{ .Values.v }} {{ .Values.big }} {{ kindOf .Values.v }} {{ kindOf .Values.text }} {{ .Release.Revision }}"`))
	want := func(revision string) {
		t.Helper()
		r.want(configMap("a", "x"), ".data.value", "1000000 9007199254740993 int64 string "+revision)
	}
	r.deploy(chart, "--set", "v=1000000,big=9007199254740993", "--set-string", "text=1000000")
	want("1")
	r.deploy(chart, "--reuse-values")
	want("2")
	r.deploy(chart, "--reset-then-reuse-values", "--set", "other=1")
	want("3")
	r.Flotilla.OK("rollback", "app", "1")
	r.deploy(chart)
	want("5")
	fleettest.Mentions(t, r.Flotilla.OK("get", "values", "app"), "v: 1000000", "big: 9007199254740993")
}

func TestANullRemovesADefault(t *testing.T) {
	r := newRelease(t)
	template := func(name string) string { return configMap(name, "{{ toJson .Values.probe | quote }}") }
	const defaults = "probe: {http: 80, period: 5}\n"
	chart := fleettest.Chart(t, fleettest.Files{
		"values.yaml": defaults, "templates/a.yaml": template("parent"), "mine.yaml": "sub: {probe: {http: null}}\n",
		"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 0.1.0\n", "charts/sub/values.yaml": defaults, "charts/sub/templates/a.yaml": template("sub"),
	})
	for _, flags := range [][]string{{"--set", "probe.http=null", "-f", filepath.Join(chart, "mine.yaml")}, nil, {"--reset-then-reuse-values"}, {"--reuse-values"}} {
		r.deploy(chart, flags...)
		r.want(configMap("parent", "x"), ".data.value", `{"period":5}`)
		r.want(configMap("sub", "x"), ".data.value", `{"period":5}`)
	}
}
