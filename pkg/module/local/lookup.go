package local

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// lookupLimit keeps a list of a large cluster's objects from filling the memory.
	lookupLimit = 32 << 20
	// readPatience is how long a read that somebody waits for rides out an outage.
	readPatience = 5 * time.Second
)

// Lookup answers the template function of that name. As in Helm, a missing
// object or an unknown kind is empty, and an unknown API version is an error.
func (m *Module) Lookup(ctx context.Context, req *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
	data, err := m.lookup(kube.WithPatience(ctx, readPatience), req)
	if err != nil {
		return nil, kube.Problem(err, "lookup %q %q %q %q", req.GetApiVersion(), req.GetKind(), req.GetNamespace(), req.GetName())
	}
	return &modulev1.LookupResult{Json: data}, nil
}

func (m *Module) lookup(ctx context.Context, req *modulev1.LookupRequest) ([]byte, error) {
	ctx, err := m.scope.Act(ctx, req.GetRelease(), req.GetCaller())
	if err != nil {
		return nil, err
	}
	gv, err := schema.ParseGroupVersion(req.GetApiVersion())
	if err != nil || gv.Version == "" {
		return nil, problem.New(problem.Invalid, "the API version must be like v1 or apps/v1")
	}
	resource, err := m.kube.Resolve(ctx, gv.WithKind(req.GetKind()).GroupKind(), gv.Version)
	if errors.Is(err, kube.ErrNotServed) {
		discovery, err := m.kube.Discover(ctx)
		if err != nil || discovery.Serves(gv) {
			return nil, err
		}
		return nil, problem.New(problem.Rejected, "the cluster does not serve %s: test .Capabilities.APIVersions first, or install its CRDs", gv)
	}
	if err != nil {
		return nil, err
	}
	for _, segment := range []string{req.GetNamespace(), req.GetName()} {
		if faults := rest.IsValidPathSegmentName(segment); len(faults) > 0 {
			return nil, problem.New(problem.Invalid, "%q %s", segment, strings.Join(faults, " and "))
		}
	}
	if err := m.scope.Lookup(req, resource); err != nil {
		return nil, err
	}

	data, err := kube.Fetch(ctx, m.kube, func(ctx context.Context) ([]byte, error) {
		request := m.kube.Request(http.MethodGet, resource, req.GetNamespace(), req.GetName())
		if req.GetLabelSelector() != "" {
			request.Param("labelSelector", req.GetLabelSelector())
		}
		if req.GetMetadataOnly() && req.GetName() == "" {
			request.SetHeader("Accept", kube.AcceptMetadataList)
		}
		body, err := request.Stream(ctx)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return io.ReadAll(io.LimitReader(body, lookupLimit+1))
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case len(data) > lookupLimit:
		return nil, problem.New(problem.Limit, "the answer is over the limit of %d MiB: name a namespace or an object", lookupLimit>>20)
	case err != nil:
		return nil, err
	case req.GetName() != "":
		return data, m.scope.Found(ctx, req, resource, data)
	}
	// This gives each item its kind and API version, which templates see in Helm.
	var list unstructured.UnstructuredList
	if list.UnmarshalJSON(data) != nil {
		return nil, problem.New(problem.Rejected, "the cluster's answer is not a list")
	}
	if err := m.scope.Sift(ctx, req, resource, &list); err != nil {
		return nil, err
	}
	return list.MarshalJSON()
}
