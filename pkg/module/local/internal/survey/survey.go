// Package survey reads the live state of a release's objects: the row that
// kubectl would print for each, its health, and the Pods of its workloads.
package survey

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"google.golang.org/protobuf/types/known/timestamppb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const concurrency = 24

type surveyor struct {
	kube      *kube.Client
	discovery *kube.Discovery
	assessor  ready.Assessor
	full      bool
}

// finding is what was learned from one item.
type finding struct {
	item    *modulev1.Item
	status  *flotillav1.ObjectStatus
	pods    []*flotillav1.ObjectStatus
	warning string
}

// Take is module.ReleaseModule's Status. Events may be nil.
func Take(ctx context.Context, client *kube.Client, req *modulev1.StatusRequest, events module.Events) (*modulev1.StatusResult, error) {
	discovery, err := client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	s := &surveyor{kube: client, discovery: discovery, assessor: ready.Assessor{Kube: client}, full: req.GetFullObjects()}
	var findings []*finding
	for _, item := range req.GetObjects().GetItems() {
		findings = append(findings, &finding{item: item})
	}
	if errs := parallel.Each(concurrency, findings, func(f *finding) error { return s.examine(ctx, f) }); len(errs) > 0 {
		return nil, errs[0]
	}

	result, listed := &modulev1.StatusResult{}, map[manifest.ID]bool{}
	for _, f := range findings {
		listed[manifest.IDOf(f.item.GetRef())] = true
		result.Objects = append(result.Objects, f.status)
	}
	for _, f := range findings {
		for _, pod := range f.pods {
			if id := manifest.IDOf(pod.GetRef()); !listed[id] {
				listed[id] = true
				result.Objects = append(result.Objects, pod)
			}
		}
		if f.warning != "" && events != nil {
			events(&flotillav1.Event{Time: timestamppb.Now(), Detail: &flotillav1.Event_Warning{Warning: f.warning}})
		}
	}
	return result, nil
}

// examine fails only if ctx has ended.
func (s *surveyor) examine(ctx context.Context, f *finding) error {
	id := manifest.IDOf(f.item.GetRef())
	resource, found, err := s.read(ctx, id, f.item.GetVersion())
	if err == nil {
		f.status, err = s.describe(ctx, resource, found)
	}
	if err != nil {
		f.status = &flotillav1.ObjectStatus{Version: f.item.GetVersion(), Health: flotillav1.Health_HEALTH_MISSING, Message: "Not found"}
		if !apierrors.IsNotFound(err) && !errors.Is(err, kube.ErrNotServed) {
			f.status.Health, f.status.Message = flotillav1.Health_HEALTH_UNKNOWN, kube.Problem(err, "reading it").Error()
		}
	} else if selector := ready.PodSelector(found.object); selector != "" {
		f.pods, f.warning = s.podsOf(ctx, id, selector)
	}
	f.status.Ref = f.item.GetRef()
	return kube.Problem(ctx.Err(), "reading the release's objects")
}

func (s *surveyor) read(ctx context.Context, id manifest.ID, version string) (kube.Resource, row, error) {
	resource, err := s.discovery.ResolveAny(id.GroupKind, version)
	if err != nil {
		return resource, row{}, err
	}
	if id.Name == "" {
		return resource, row{}, problem.New(problem.Invalid, "it has no name")
	}
	// A Secret's data is not even fetched unless its keys are wanted.
	include := metav1.IncludeObject
	if !s.full && ready.Statusless(id.GroupKind) {
		include = metav1.IncludeMetadata
	}
	t, err := readTable(ctx, s.kube, s.kube.Request(http.MethodGet, resource, id.Namespace, id.Name), include)
	if err != nil {
		return resource, row{}, err
	}
	if len(t.rows) != 1 {
		return resource, row{}, errUnreadable
	}
	return resource, t.rows[0], nil
}

// podsOf returns the Pods that a workload selects, and a warning if not all.
func (s *surveyor) podsOf(ctx context.Context, workload manifest.ID, selector string) (statuses []*flotillav1.ObjectStatus, warning string) {
	pods := kube.Builtin("", "pods", "Pod", true)
	request := s.kube.Request(http.MethodGet, pods, workload.Namespace, "").Param("labelSelector", selector).Param("limit", strconv.Itoa(kube.PageSize))
	t, err := readTable(ctx, s.kube, request, metav1.IncludeObject)
	for _, r := range t.rows {
		var status *flotillav1.ObjectStatus
		if status, err = s.describe(ctx, pods, r); err != nil {
			break
		}
		status.Ref = &flotillav1.ObjectRef{Kind: pods.Kind, Namespace: workload.Namespace, Name: r.object.GetName()}
		status.Related = true
		statuses = append(statuses, status)
	}
	switch {
	case err != nil:
		warning = kube.Problem(err, "reading the Pods of %s", workload).Error()
	case t.more:
		warning = fmt.Sprintf("only the first %d Pods of %s are shown", len(statuses), workload)
	}
	return statuses, warning
}

func (s *surveyor) describe(ctx context.Context, resource kube.Resource, r row) (status *flotillav1.ObjectStatus, err error) {
	status = &flotillav1.ObjectStatus{Version: resource.Version, Columns: r.columns, Cells: r.cells}
	status.Health, status.Message = s.assessor.Health(ctx, r.object)
	if s.full {
		object := manifest.Object{Unstructured: *r.object}
		object.SetManagedFields(nil)
		object.Redact()
		status.Json, err = object.MarshalJSON()
	}
	return status, err
}
