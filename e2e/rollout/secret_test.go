package rollout_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestARefusalDoesNotQuoteAValueFromASecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const word = "not a label"
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "own"}, StringData: map[string]string{"word": word}}
	_, err := w.core(first).Secrets(w.namespace).Create(t.Context(), secret, metav1.CreateOptions{})
	fleettest.Check(t, err)
	fleettest.Files{
		"labelled/Chart.yaml":         "{apiVersion: v2, name: labelled, version: 1.0.0}",
		"labelled/templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\n  labels:\n    word: {{ .Values.word }}\n",
	}.Write(t, w.dir)
	p := w.plan("-f", w.file(`
releases:
  - name: app
    chart: ./labelled
    selector: env=staging
    values:
      - secret: {name: own, key: word, targetPath: word}
`))
	applied := w.Exits(1, "apply", p.ID)
	history := w.Exits(0, "history", "app", "--cluster", first.ClusterName())
	for _, shown := range []string{applied.Stdout + applied.Stderr, history.Stdout} {
		wantNone(t, shown, word)
		fleettest.Mentions(t, shown, "(hidden)")
	}
}

func TestABrokenSchemaOfALargeCRDIsNotQuoted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	fleettest.Files{
		"large/Chart.yaml": "{apiVersion: v2, name: large, version: 1.0.0}",
		"large/templates/crd.yaml": `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  versions:
  - schema:
      openAPIV3Schema:
        description: ` + strings.Repeat("long", 10_000) + `
        default: {{ .Values.password }}
`,
	}.Write(t, w.dir)
	shown := w.Fails("plan", "app", w.dir+"/large", "--cluster=local", "--set=password=*hunter2")
	wantNone(t, shown, "hunter2")
	fleettest.Mentions(t, shown, "templates/crd.yaml", "quote a value that begins with *")
}
