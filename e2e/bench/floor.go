package bench

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

const acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

func (p *plane) apply(ctx context.Context, o object) error {
	return p.Client.Discovery().RESTClient().Patch(types.ApplyPatchType).AbsPath(o.path()).SetHeader("Accept", acceptMetadata).
		Param("fieldManager", "helm").Param("force", "true").Param("fieldValidation", "Ignore").Body(o.body).Do(ctx).Error()
}

// floor times the applies of an install and nothing else: ready-made, in any
// order, on an open connection. It then removes the objects, but for CRDs.
func (p *plane) floor(ctx context.Context, r release, objects []object) (sample, error) {
	s, err := tool{made: func(r testbed.Request) bool { return r.Verb == "patch" }}.time(ctx, trial{
		work: func(runner) error { return each(ctx, objects, p.apply) },
		verify: func() error {
			_, err := p.versions(ctx, map[release][]object{r: objects})
			return err
		},
	}, p)
	if err != nil {
		return s, err
	}
	return s, each(ctx, slices.DeleteFunc(slices.Clone(objects), object.isCRD), func(ctx context.Context, o object) error {
		return p.Client.Discovery().RESTClient().Delete().AbsPath(o.path()).Do(ctx).Error()
	})
}

// definitions returns a chart's CRDs, of crds/ and of its templates.
func (p *plane) definitions(ctx context.Context, helm tool, c Chart, r release) ([]object, error) {
	version, err := p.Client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	out, err := helm.Run(ctx, append(c.args("template", r), "--include-crds", "--kube-version", version.GitVersion)...)
	if err != nil {
		return nil, err
	}
	parsed, err := manifest.Parse(out.Stdout, c.name)
	if err != nil {
		return nil, err
	}
	mapper, err := p.mapper()
	if err != nil {
		return nil, err
	}
	return prepare(mapper, r, slices.DeleteFunc(parsed, func(o *manifest.Object) bool { return !manifest.IDOf(o.Ref()).IsCRD() }))
}

// place creates the CRDs that are missing, and waits until they are served.
func (p *plane) place(ctx context.Context, crds []object) error {
	return each(ctx, crds, func(ctx context.Context, o object) error {
		err := p.Client.Discovery().RESTClient().Get().AbsPath(o.path()).SetHeader("Accept", acceptMetadata).Do(ctx).Error()
		if !apierrors.IsNotFound(err) {
			return err
		}
		if err := p.apply(ctx, o); err != nil {
			return err
		}
		return p.awaitServed(ctx, o.name)
	})
}
