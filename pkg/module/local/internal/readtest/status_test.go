package readtest

import (
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
)

func (s *scope) item(group, version, kind, name string) *modulev1.Item {
	return &modulev1.Item{Version: version, Ref: &flotillav1.ObjectRef{Group: group, Kind: kind, Namespace: s.namespace, Name: name}}
}

func (s *scope) status(full bool, items ...*modulev1.Item) []*flotillav1.ObjectStatus {
	s.Helper()
	result, err := s.module.Status(s.Context(), &modulev1.StatusRequest{Objects: &modulev1.Inventory{Items: items}, FullObjects: full}, s.record)
	s.check(err)
	return result.GetObjects()
}

func TestStatus(t *testing.T) {
	s := newScope(t)
	s.create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gauges.` + s.namespace + `.test}, spec: {
  group: ` + s.namespace + `.test, scope: Namespaced, names: {kind: Gauge, plural: gauges}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .size}, {name: Note, type: string, jsonPath: .note}, {name: Unset, type: string, jsonPath: .unset}]}]}}`)
	_, err := s.waiter(0).Established(s.Context(), []string{"gauges." + s.namespace + ".test"})
	s.check(err)
	s.create(`{apiVersion: ` + s.namespace + `.test/v1, kind: Gauge, metadata: {name: g}, size: 10000000, note: "a\nb\e"}`)
	s.create(`{apiVersion: v1, kind: Secret, stringData: {password: hunter2},
  metadata: {name: key, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}}`)
	s.create(pod("stuck", testbed.OutcomeHang))
	s.check(s.waiter(0).Ready(s.Context(), []ready.Target{s.create(deployment("web", ""))}, false))

	want := [][]string{
		{"HEALTH_READY|NAME,READY,UP-TO-DATE,AVAILABLE,AGE|web,1/1,1,1,"},
		{"HEALTH_READY|NAME,TYPE,DATA,AGE|key,Opaque,1,"},
		{"HEALTH_READY|NAME,SIZE,NOTE,UNSET|g,10000000,a b ,"},
		{"HEALTH_PROGRESSING|NAME,READY,STATUS,RESTARTS,AGE|stuck,0/1,"},
		{"HEALTH_MISSING||"},
		{"HEALTH_MISSING||"},
		{"HEALTH_READY|NAME,READY,STATUS,RESTARTS,AGE|web-", ",1/1,Running,0,"},
	}
	for _, full := range []bool{false, true} {
		objects := s.status(full, s.item("apps", "v1", "Deployment", "web"), s.item("", "v1", "Secret", "key"), s.item(s.namespace+".test", "v1beta1", "Gauge", "g"),
			s.item("", "v1", "Pod", "stuck"), s.item("", "v1", "Service", "absent"), s.item("absent.test", "v1", "Thing", "a"))
		if len(objects) != len(want) {
			t.Fatalf("got %v", objects)
		}
		for i, o := range objects {
			s.mentions(o.GetHealth().String()+"|"+strings.Join(o.GetColumns(), ",")+"|"+strings.Join(o.GetCells(), ","), want[i]...)
			if o.GetRelated() != (i == len(want)-1) || (len(o.GetJson()) > 0) != (full && o.GetHealth() != flotillav1.Health_HEALTH_MISSING) {
				t.Errorf("got %v", o)
			}
			for _, hidden := range []string{"hunter2", "aHVudGVyMg", "managedFields"} {
				if strings.Contains(o.String(), hidden) {
					t.Errorf("%s is in %v", hidden, o)
				}
			}
		}
	}
}

func TestStatusWithFewPermissions(t *testing.T) {
	s := newScope(t)
	s.create(deployment("web", ""))
	s.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [apps], resources: [deployments], verbs: [get]}]}")
	s.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: limited}]}")
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = "limited"
	var err error
	s.module, err = local.New(config, local.Options{})
	s.check(err)
	var objects []*flotillav1.ObjectStatus
	s.eventually("the role is in force", func() bool {
		objects = s.status(false, s.item("apps", "v1", "Deployment", "web"), s.item("", "v1", "Secret", "key"))
		return len(objects[0].GetCells()) > 0
	})
	s.mentions(objects[1].String(), "HEALTH_UNKNOWN", "permission denied")
	s.mentions(s.heard((*flotillav1.Event).GetWarning), "the Pods of Deployment", "permission denied")
}
