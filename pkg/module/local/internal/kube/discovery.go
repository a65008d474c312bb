package kube

import (
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// The API server answers this from memory, whatever the state of aggregated
	// APIs. The two versions have the same fields.
	acceptDiscovery = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
		"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"
	discoveryTimeout = 30 * time.Second
)

// discoverer holds the last discovery, and lets one caller at a time renew it.
type discoverer struct {
	current atomic.Pointer[Discovery]
	// started counts the renewals that have begun.
	started      atomic.Uint64
	capabilities atomic.Pointer[cachedCapabilities]

	// turn guards the fields below.
	turn chan struct{}
	// finished is the number of the last renewal that succeeded.
	finished     uint64
	core, groups document
}

// document is one of the two discovery documents.
type document struct {
	etag   string
	groups []apidiscoveryv2.APIGroupDiscovery
}

// Discover returns what the cluster serves, as of no earlier than the call. If
// nothing has changed, it costs one round trip with no body, which concurrent
// callers share, and returns the same value as before.
func (c *Client) Discover(ctx context.Context) (*Discovery, error) {
	state := &c.discovery
	before := state.started.Load()
	// All actors share the result.
	err := c.Retry(AsItself(ctx), func(ctx context.Context) error {
		select {
		case state.turn <- struct{}{}:
			defer func() { <-state.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if state.finished > before {
			return nil
		}
		number := state.started.Add(1)
		if err := c.renew(ctx); err != nil {
			return err
		}
		state.finished = number
		return nil
	})
	if err != nil {
		return nil, Problem(err, "discovering the cluster's APIs")
	}
	return state.current.Load(), nil
}

func (c *Client) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	state := &c.discovery
	last, core, groups := state.current.Load(), state.core, state.groups
	next, err := c.revalidate(ctx, last, &core, &groups)
	if err != nil {
		return err
	}
	// An API server that is starting lists only the groups it has loaded so far,
	// and objects of a kind that is not served are taken to be gone.
	if last == nil || next.lacksSome(last) {
		_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, startupGrace, true, func(ctx context.Context) (bool, error) {
			return !c.notReady(ctx), nil
		})
		if next, err = c.revalidate(ctx, next, &core, &groups); err != nil {
			return err
		}
	}
	state.core, state.groups = core, groups
	state.current.Store(next)
	return nil
}

func (d *Discovery) lacksSome(of *Discovery) bool {
	for kind := range of.kinds {
		if d.kinds[kind] == nil && !slices.ContainsFunc(d.failed, func(gv schema.GroupVersion) bool { return gv.Group == kind.Group }) {
			return true
		}
	}
	return false
}

// revalidate brings the documents up to date, and returns last if they were.
func (c *Client) revalidate(ctx context.Context, last *Discovery, core, groups *document) (*Discovery, error) {
	var coreChanged, groupsChanged bool
	var both errgroup.Group
	both.Go(func() (err error) {
		coreChanged, err = c.download(ctx, "/api", core)
		return err
	})
	both.Go(func() (err error) {
		groupsChanged, err = c.download(ctx, "/apis", groups)
		return err
	})
	if err := both.Wait(); err != nil || !coreChanged && !groupsChanged {
		return last, err
	}
	return index(slices.Concat(core.groups, groups.groups)), nil
}

// download uses the HTTP client itself, as a rest.Request hides the ETag.
func (c *Client) download(ctx context.Context, path string, into *document) (changed bool, err error) {
	if c.limiter != nil {
		if err := c.limiter.Wait(ctx); err != nil {
			return false, apierrors.NewTooManyRequests(err.Error(), 0)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.REST.Get().AbsPath(path).URL().String(), nil)
	if err != nil {
		return false, err
	}
	request.Header.Set("Accept", acceptDiscovery)
	if into.etag != "" {
		request.Header.Set("If-None-Match", into.etag)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusNotModified {
		return false, err
	}
	if response.StatusCode != http.StatusOK {
		return false, apierrors.NewGenericServerResponse(response.StatusCode, http.MethodGet, schema.GroupResource{}, "", response.Status, 0, true)
	}
	if _, params, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); params["as"] != "APIGroupDiscoveryList" {
		return false, problem.New(problem.Rejected, "the API server has no aggregated discovery: Flotilla needs Kubernetes 1.27 or later")
	}
	var list apidiscoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(body, &list); err != nil {
		return false, err
	}
	*into = document{etag: response.Header.Get("ETag"), groups: list.Items}
	return true, nil
}
