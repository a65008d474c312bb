package installer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/trouble"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Status is an installation as it is now.
type Status struct {
	// Revision is the deployed one, and Version that of the Flotilla that made it.
	Revision int32
	Version  string
	// Faults has a line, with the cause, for each part that is missing or not
	// ready. The installation is ready if there is none.
	Faults []string
	// Warnings name what works, but is unsafe.
	Warnings []string
}

// Status looks at the installation, and changes nothing. It fails with
// problem.NotFound if that is not deployed.
func (i *Installation) Status(ctx context.Context) (Status, error) {
	h, err := i.history(ctx)
	if err != nil {
		return Status{}, err
	}
	if !h.deployed() {
		return Status{}, problem.New(problem.NotFound, "%s is not installed, or its installation did not finish", i)
	}
	objects, err := i.objectsOf(h.content)
	if err != nil {
		return Status{}, err
	}
	s, err := computed[settings](h.content)
	if err != nil {
		return Status{}, err
	}
	statuses, err := i.survey(ctx, objects)
	if err != nil {
		return Status{}, err
	}
	status := Status{Revision: h.base.GetNumber(), Version: h.base.GetChart().GetAppVersion(), Warnings: i.exposed(ctx, s)}
	for _, object := range statuses {
		if object.GetRelated() || object.GetHealth() == flotillav1.Health_HEALTH_READY {
			continue
		}
		id := manifest.IDOf(object.GetRef())
		fault := fmt.Sprintf("%s is not ready: %s", id, object.GetMessage())
		switch {
		case object.GetHealth() == flotillav1.Health_HEALTH_MISSING:
			fault = id.String() + " is missing"
		case id.IsWorkload():
			fault += i.diagnose(ctx)
		case id.Kind == "PersistentVolumeClaim":
			fault += "; it needs a default storage class, or storage.className (--storage-class), or else another driver (--storage secret)"
		}
		status.Faults = append(status.Faults, fault)
	}
	if len(status.Faults) == 0 {
		status.Faults = i.missingBeside(ctx, s)
	}
	return status, nil
}

func (i *Installation) survey(ctx context.Context, objects []*manifest.Object) ([]*flotillav1.ObjectStatus, error) {
	inventory := &modulev1.Inventory{}
	for _, object := range objects {
		inventory.Items = append(inventory.Items, &modulev1.Item{Ref: object.Ref(), Version: object.GroupVersionKind().Version})
	}
	result, err := i.module.Status(ctx, &modulev1.StatusRequest{Release: i.release, Objects: inventory}, func(*flotillav1.Event) {})
	return result.GetObjects(), err
}

// missingBeside names what running Pods can do without, but the next start can't.
func (i *Installation) missingBeside(ctx context.Context, s settings) (faults []string) {
	namespace := i.release.GetNamespace()
	for _, needed := range []struct{ resource, name, fault string }{
		{"secrets", s.KeySecret, "Secret %s/%s, the root key, is missing: restore it from your backup before the server restarts"},
		{"secrets", s.Join.ExistingSecret, "Secret %s/%s, the join token, is missing: add the cluster again with --reissue"},
		{"serviceaccounts", s.ServiceAccount.Name, "ServiceAccount %s/%s, which you supplied, is missing: create it again"},
	} {
		if needed.name == "" {
			continue
		}
		_, err := i.metadata.Resource(kind{resource: needed.resource}.at()).Namespace(namespace).Get(ctx, needed.name, metav1.GetOptions{})
		if problem.Is(failure(err, "reading it"), problem.NotFound) {
			faults = append(faults, fmt.Sprintf(needed.fault, namespace, needed.name))
		}
	}
	return faults
}

// exposed warns of a scoped agent beside other installations. Roles can't keep
// it from their Secrets, as it must list and create its own.
func (i *Installation) exposed(ctx context.Context, s settings) []string {
	if !s.scoped() {
		return nil
	}
	found, _ := find(ctx, i.metadata, i.release.GetNamespace()) // Its records have just been read there.
	if len(found) < 2 {
		return nil
	}
	return []string{fmt.Sprintf("%s is scoped, but shares that namespace with the server or another agent, whose keys it could read if it were taken over: "+
		"give it a namespace of its own (-n)", i)}
}

// diagnose returns the rest of a workload's line, or "" if its Pods don't tell.
func (i *Installation) diagnose(ctx context.Context) string {
	pods, _ := i.pods(ctx)
	worst := trouble.Worst(slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }))
	if worst.Pod == nil {
		return ""
	}
	text := "; Pod " + worst.Pod.Name + ": " + strings.TrimSpace(worst.Reason)
	if strings.Contains(worst.Reason, "ImagePull") || strings.Contains(worst.Reason, "ErrImage") {
		return text + "; no image is published: build one with make images, push it or load it into the nodes, and name it with --image"
	}
	// A container that has ended has its last output in the reason already.
	if strings.HasSuffix(worst.Reason, "not ready") {
		options := &corev1.PodLogOptions{Container: worst.Container, TailLines: new(int64(1)), LimitBytes: new(int64(1000))}
		if line, err := i.kube.CoreV1().Pods(worst.Pod.Namespace).GetLogs(worst.Pod.Name, options).DoRaw(ctx); err == nil && len(line) > 0 {
			text += "\n  its last output: " + strings.TrimSpace(string(line))
		}
	}
	return text
}

func (i *Installation) pods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := i.kube.CoreV1().Pods(i.release.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: i.selector()})
	if err != nil {
		return nil, failure(err, "listing Pods")
	}
	return list.Items, nil
}
