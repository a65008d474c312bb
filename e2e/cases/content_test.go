package cases_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestAReleaseTooLargeForHelmsRecord(t *testing.T) {
	r := newRelease(t)
	small := configMap("small", "x")
	r.deploy(r.chart(small))
	random, data := rand.NewChaCha8([32]byte{}), make([]byte, 450_000)
	var templates []string
	for i := range 5 {
		_, _ = random.Read(data)
		templates = append(templates, configMap(fmt.Sprint("large-", i), base64.StdEncoding.EncodeToString(data)))
	}
	large := r.chart(templates...)
	fleettest.Mentions(t, r.deploy(large), "too large")
	r.want(templates[4], ".data.value", base64.StdEncoding.EncodeToString(data))
	// Helm would take an older record for the present.
	r.Helm.Fails("history", "app")

	r.Flotilla.OK("rollback", "app")
	r.want(templates[4], ".kind", absent)
	r.WantHistory("app", "1 superseded, 2 superseded, 3 deployed")
	r.Flotilla.OK("install", "fresh", large)
	r.want(templates[0], ".kind", "ConfigMap")
}

func TestDuplicateEnvironmentVariables(t *testing.T) {
	r := newRelease(t)
	twice := web{container: `env: [{name: A, value: "1"}, {name: A, value: "2"}]`}.String()
	fleettest.Mentions(t, r.deploy(r.chart(configMap("a", "x"), twice), "--wait"), "duplicate", `name="A"`)
	r.want(twice, container+".env[*].value", "1 2")

	r.deploy(r.chart(web{container: `env: [{name: A, value: "3"}]`}.String()))
	r.want(twice, container+".env[*].value", "3")
	r.Flotilla.OK("rollback", "app")
	r.want(twice, container+".env[*].value", "1 2")

	job := strings.Replace(hook("name: job", "before-hook-creation", ""), "image: app", "image: app, env: [{name: B}, {name: B}]", 1)
	fleettest.Mentions(t, r.deploy(r.chart(job)), `name="B"`)
}

func TestTwoNamesForOnePort(t *testing.T) {
	r := newRelease(t)
	for _, argument := range []string{"old", "new"} {
		template := web{container: "args: [" + argument + "], ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]"}.String()
		fleettest.Mentions(t, r.deploy(r.chart(template)), "duplicate", "containerPort=80")
		r.want(template, container+".ports[*].name", "http metrics")
		r.want(template, container+".args[0]", argument)
	}
}

func TestAnUnknownFieldWritesNothing(t *testing.T) {
	r := newRelease(t)
	r.deploy(r.chart(configMap("a", "old"), web{}.String()))
	for field, template := range map[string]string{
		"spec.colour":                    web{spec: "colour: red"}.String(),
		`containers[name="main"].colour`: web{container: "colour: red"}.String(),
		"colour":                         web{container: "colour: red, env: [{name: A}, {name: A}]"}.String(),
		"field colour":                   configMap("added", "x") + "colour: red\n",
	} {
		fleettest.Mentions(t, r.refuses(r.chart(configMap("a", "new"), template)), field, "templates/1.yaml")
	}
	r.WantHistory("app", "1 deployed")

	r.deploy(r.chart(configMap("a", "new"), web{spec: "colour: red"}.String()), "--disable-openapi-validation")
	r.want(configMap("a", "x"), ".data.value", "new")
}

func TestAnImmutableFieldWritesNothing(t *testing.T) {
	r := newRelease(t)
	r.deploy(r.chart(configMap("a", "old"), web{}.String()))
	changed := r.chart(configMap("a", "new"), web{app: "2"}.String())
	fleettest.Mentions(t, r.refuses(changed), "spec.selector", "--recreate-immutable")
	fleettest.Mentions(t, r.refuses(changed, "--dry-run=server"), "spec.selector")

	fleettest.Mentions(t, r.deploy(changed, "--recreate-immutable", "--wait"), "recreated")
	r.want(web{}.String(), ".spec.selector.matchLabels.app", "web2")
	fleettest.Mentions(t, r.Flotilla.Fails("rollback", "app"), "spec.selector")
	r.want(configMap("a", "x"), ".data.value", "new")
	r.Flotilla.OK("rollback", "app", "--recreate-immutable")
	r.want(web{}.String(), ".spec.selector.matchLabels.app", "web")
}

func TestASecretLosesAKey(t *testing.T) {
	t.Parallel()
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\n"
	for _, installer := range []string{"flotilla", "helm"} {
		t.Run("installed by "+installer, func(t *testing.T) {
			r := newRelease(t)
			both := r.chart(secret + "stringData: {a: x, b: z}\n")
			if installer == "helm" {
				r.Helm.OK("install", "app", both)
				r.Flotilla.OK("adopt", "app")
			} else {
				r.deploy(both)
			}
			r.deploy(r.chart(secret + "stringData: {a: x}\n"))
			r.want(secret, ".data", `{"a":"eA=="}`)
			r.deploy(r.chart(secret + "data: {a: eA==, c: eA==}\nstringData: {c: z}\n"))
			r.want(secret, ".data", `{"a":"eA==","c":"eg=="}`)
			r.deploy(r.chart(secret))
			r.want(secret, ".data.*", "")
		})
	}
}

func TestOneObjectTwice(t *testing.T) {
	r := newRelease(t)
	inNamespace := strings.Replace(configMap("a", "second"), "metadata:\n", "metadata:\n  namespace: "+r.Namespace+"\n", 1)
	inList := "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]\n"
	for _, twins := range [][]string{
		{configMap("a", "first"), configMap("a", "second")},
		{configMap("a", "first"), inNamespace},
		{configMap("a", "first"), inList},
		{autoscaler, strings.Replace(autoscaler, "/v2", "/v1", 1)},
	} {
		fleettest.Mentions(t, r.refuses(r.chart(append(twins, configMap("sound", "x"))...)), "templates/0.yaml", "templates/1.yaml")
	}
	r.deploy(r.chart(configMap("a", "same"), configMap("a", "same")))
}
