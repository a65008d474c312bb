package source_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestValuesHaveHelmsPrecedenceAndTypes(t *testing.T) {
	u := newUser(t)
	u.chart("app", "1.0.0")
	u.write(".", map[string]string{
		"app/values.yaml": "gone: default\nkept: default\n",
		"a.yaml":          "big: 1000000\nratio: 1.0\nyes: on\n1: one\nwhen: 2024-01-02\noctal: 0755\nm: {a: 1, b: 1}\nl: [1, 2, 3]\n",
		"b.yaml":          "m: {b: 2, c: null}\n",
		"script.sh":       "\ufeffline one\r\nlíne two",
	})
	server := httptest.NewServer(http.FileServer(http.Dir(".")))
	defer server.Close()
	u.stdin = "m: {d: 4}\n"

	u.agrees("1e+06", "app", "-f", "a.yaml,"+server.URL+"/b.yaml", "-f", "-")
	u.agrees("1000000", "app", "--set", `n=1000000,zero=007,f=1.5,t=true,gone=null,e=,l[1]=x,a\.b=c\,d,s={1,b}`, "-f", "a.yaml", "--set-string", "i=1,z=null")
	u.agrees("líne two", "app", "--set-file", "s=script.sh,in=-,url="+server.URL+"/b.yaml", "--set-literal", `p=a,b={c}\d=e`)
	u.agrees("1e+06", "app", "--set-json", `j={"n":1000000,"l":[1.5,null]},k="s"`, "--set-json", ` {"j":{"m":true}}`)
	u.agrees(`\"a\":\"literal\"`, "app",
		"--set-literal", "a=literal", "--set-file", "a=b.yaml,b=b.yaml", "--set-string", "a=1,b=1,c=1",
		"--set", "a=2,b=2,c=2,d=2", "--set-json", "a=3,b=3,c=3,d=3,big=3", "-f", "a.yaml")
}

func TestSetFileTakesBinaryData(t *testing.T) {
	u := newUser(t)
	u.chart("app", "1.0.0")
	u.write(".", map[string]string{
		"app/templates/store.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: store}, data: {jks: {{ b64enc .Values.jks }} }}",
		"store.jks":                "\xfe\xed\xfe\xed\x00\x02",
	})
	u.agrees("/u3+7QAC", "app", "--set-file", "jks=store.jks")
}

func TestValuesFilesAsUsersSaveThem(t *testing.T) {
	const first, second = "name: café 🚢\ntext: |\n  one\n  two\n", "a: {x: 1}\nb: {x: 1, y: 2}\n"
	const clean, documents = first + second, "---\n" + first + "b: {x: 0}\n--- # more\n" + second + "---\n"
	crlf := strings.ReplaceAll(documents, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	u := newUser(t)
	u.chart("app", "1.0.0")
	render := func(content string) string {
		u.write(".", map[string]string{"my values%.yaml": content})
		return u.gives("", "app", "-f", "my values%.yaml")
	}
	want := render(clean)
	for name, content := range map[string]string{
		"several documents": documents,
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(documents, "\n", "\r"),
		"UTF-8 BOM":         "\ufeff" + crlf,
		"UTF-16LE":          utf16(unicode.LittleEndian),
		"UTF-16BE":          utf16(unicode.BigEndian),
		"anchors":           first + "a: &a {x: 1}\nb:\n  <<: *a\n  y: 2\n",
		"no final newline":  strings.TrimSpace(clean),
		"a very long line":  first + "a: {x: 1}\nb: {x: 1," + strings.Repeat(" ", 1<<20-len("b: {x: 1,y: 2}")) + "y: 2}",
		"an end marker":     clean + "...\n",
	} {
		if got := render(content); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
	want = u.gives("", "app")
	for _, content := range []string{"", "\n", "\ufeff", "\xff\xfe", "# nothing", "---\n", "null", "{}"} {
		if got := render(content); got != want {
			t.Errorf("%q: got\n%s\nwant\n%s", content, got, want)
		}
	}
}

func TestBadValuesAreExplained(t *testing.T) {
	u := newUser(t)
	u.chart("app", "1.0.0")
	u.write(".", map[string]string{"tab.yaml": "a:\n\tb: 1\n", "list.yaml": "- a\n", "latin1.yaml": "a: caf\xe9\n", "large.yaml": ""})
	u.must(os.Truncate("large.yaml", 1<<36))
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()

	u.refuses(problem.Invalid, "values file missing.yaml: no such file", "app", "-f", "missing.yaml")
	u.refuses(problem.Invalid, "values file app: is a directory", "app", "-f", "app")
	u.refuses(problem.Invalid, "line 2", "app", "-f", "tab.yaml")
	u.refuses(problem.Invalid, "must be a map", "app", "-f", "list.yaml")
	u.refuses(problem.Invalid, "save it as UTF-8", "app", "-f", "latin1.yaml")
	u.refuses(problem.Limit, "limit of 32 MiB", "app", "-f", "large.yaml")
	u.refuses(problem.Invalid, "--set-file a: missing: no such file", "app", "--set-file", "a=missing")
	u.refuses(problem.Invalid, "has no value", "app", "--set", "a")
	u.refuses(problem.Invalid, "index", "app", "--set", "a[99999999]=1")
	for _, message := range []string{
		u.refuses(problem.Invalid, "--set-json", "app", "--set-json", `{"password":"hunter2"`),
		u.refuses(problem.NotFound, "404", "app", "-f", strings.Replace(server.URL, "//", "//me:hunter2@", 1)+"/v.yaml?token=hunter2"),
	} {
		if strings.Contains(message, "hunter2") {
			t.Errorf("a secret is in %q", message)
		}
	}
}
