package local_test

import (
	"fmt"
	"strings"
	"testing"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestAnEditThatClashesWithTheChartIsUndone(t *testing.T) {
	r := newRelease(t)
	service := r.Object("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}")
	web := r.Object(mt.Deployment("web", "web", "", "livenessProbe: {httpGet: {port: 80}}"))
	r.OK(r.Upgrade(service, web))
	r.Edit(service, "{spec: {ports: [{name: http, port: 81}]}}")
	r.Edit(web, "{spec: {template: {spec: {containers: [{name: main, image: app, livenessProbe: {tcpSocket: {port: 80}}}]}}}}")

	careful := r.Upgrade(service, web)
	careful.Options.RefuseConflicts = true
	r.Fails(careful, problem.Rejected)
	r.WantField(service, ".spec.ports[*].port", "81")

	r.OK(r.Upgrade(service, web))
	r.WantField(service, ".spec.ports[*].port", "80")
	r.WantField(web, ".spec.template.spec.containers[0].livenessProbe.httpGet.port", "80")
}

func TestAStatefulSetChangesItsStrategy(t *testing.T) {
	r := newRelease(t)
	set := func(spec string) string {
		return strings.Replace(mt.Deployment("db", "db", spec, ""), "Deployment", "StatefulSet", 1)
	}
	r.OK(r.Upgrade(r.Object(set(""))))
	manual := r.Object(set("updateStrategy: {type: OnDelete}"))
	r.OK(r.Upgrade(manual))
	r.WantField(manual, ".spec.updateStrategy", `{"type":"OnDelete"}`)
}

func TestAClaimKeepsTheClassThatItWasGiven(t *testing.T) {
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, labels: {version: %s}},
  spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	r := newRelease(t)
	given := r.Object(fmt.Sprintf(claim, "given", "a", "null"))
	r.OK(r.Upgrade(given, r.Object(fmt.Sprintf(claim, "ours", "a", "standard"))))
	r.Edit(given, "{spec: {storageClassName: standard}}")

	given, ours := r.Object(fmt.Sprintf(claim, "given", "b", "null")), r.Object(fmt.Sprintf(claim, "ours", "b", "null"))
	r.OK(r.Upgrade(given, ours))
	r.WantField(given, ".spec.storageClassName", "standard")
	r.WantField(ours, ".spec.storageClassName", "standard")
}

func TestAFieldOfTheWrongTypeIsNamed(t *testing.T) {
	r := newRelease(t)
	r.Fails(r.Upgrade(r.Object(mt.Deployment("web", "web", `replicas: "2"`, "env: [{name: A, value: 1}]"))), problem.Rejected,
		"spec.replicas must be a number", `env[name="A"].value must be a string: quote it`)
}

func TestAHookBecomesAnOrdinaryObject(t *testing.T) {
	r := newRelease(t)
	r.OK(r.Command(mt.Hooks("pre-install", mt.Hook(r.Unclaimed(mt.ConfigMap("settings", "hook"))))))
	other := r.Neighbour("other")
	other.Fails(other.Upgrade(other.Object(mt.ConfigMap("settings", "stolen"))), problem.Ownership)

	settings := r.Object(mt.ConfigMap("settings", "ordinary"))
	r.OK(r.Upgrade(settings))
	r.WantField(settings, ".data.*", "ordinary")
}

func TestWaitingForCustomResources(t *testing.T) {
	r := newRelease(t)
	crd := r.Object(strings.Replace(r.CRD("size", "v1"), "{type: object,", "{type: object, x-kubernetes-preserve-unknown-fields: true,", 1))
	wait := func(status string, skip bool) {
		widget := r.Object(strings.Replace(r.Widget("v1", "size"), "spec:", "status: "+status+", spec:", 1))
		step := mt.Wait()
		step.GetWait().SkipCustomResources = skip
		r.OK(r.Command(mt.Check(false), mt.Apply(crd), mt.Apply(widget), step))
	}
	wait(`{observedGeneration: "1"}`, false)
	wait(`{conditions: [{type: Ready, status: "False"}]}`, true)
}
