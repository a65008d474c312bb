package installer

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	d, err := i.installed(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Revision: d.revision.GetNumber(), Version: d.revision.GetChart().GetAppVersion(), Warnings: i.exposed(ctx, i.reach(d.settings))}
	status.Faults, err = i.faults(ctx, d)
	return status, err
}

// installed returns the deployed revision.
func (i *Installation) installed(ctx context.Context) (*draft, error) {
	h, err := i.history(ctx)
	if err != nil {
		return nil, err
	}
	if !h.deployed() {
		return nil, problem.New(problem.NotFound, "%s is not installed, or its installation did not finish", i)
	}
	return i.draftOf(h.base, h.content)
}

func (i *Installation) faults(ctx context.Context, d *draft) (faults []string, _ error) {
	statuses, err := i.survey(ctx, d.objects)
	if err != nil {
		return nil, err
	}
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
			fault += i.diagnoseClaim(ctx, object.GetRef().GetName())
		}
		faults = append(faults, fault)
	}
	if len(faults) == 0 {
		faults = i.missingBeside(ctx, d.settings)
	}
	return faults, nil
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
		if apierrors.IsNotFound(err) {
			faults = append(faults, fmt.Sprintf(needed.fault, namespace, needed.name))
		}
	}
	return faults
}
