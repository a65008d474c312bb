package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/version"

	"github.com/flotilla-sh/flotilla/internal/digest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

type cachedCapabilities struct {
	discovery *Discovery
	value     *modulev1.Capabilities
}

// Capabilities returns the cluster's version and APIs, as of no earlier than
// the call. The result is shared and must not be changed.
func (c *Client) Capabilities(ctx context.Context) (*modulev1.Capabilities, error) {
	var d *Discovery
	var info version.Info
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		d, err = c.Discover(ctx)
		return err
	})
	both.Go(func() error {
		body, err := c.Read(ctx, c.REST.Get().AbsPath("/version"))
		if err == nil {
			err = json.Unmarshal(body, &info)
		}
		return Problem(err, "reading the cluster's version")
	})
	if err := both.Wait(); err != nil {
		return nil, err
	}
	if last := c.discovery.capabilities.Load(); last != nil && last.discovery == d && last.value.GetVersion() == info.GitVersion {
		return last.value, nil
	}
	value, err := d.capabilities(&info)
	if err != nil {
		return nil, Problem(err, "encoding the cluster's capabilities")
	}
	c.discovery.capabilities.Store(&cachedCapabilities{d, value})
	return value, nil
}

func (d *Discovery) capabilities(info *version.Info) (*modulev1.Capabilities, error) {
	value := &modulev1.Capabilities{Version: info.GitVersion, Major: info.Major, Minor: info.Minor, ApiVersions: d.apiVersions}
	for _, versions := range d.kinds {
		for _, r := range versions {
			value.Kinds = append(value.Kinds, &modulev1.Kind{Group: r.Group, Version: r.Version, Kind: r.Kind, Namespaced: r.Namespaced})
		}
	}
	// Stable, so that a kind's preferred version stays first.
	slices.SortStableFunc(value.Kinds, func(a, b *modulev1.Kind) int {
		return cmp.Or(cmp.Compare(a.GetGroup(), b.GetGroup()), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	for _, gv := range d.failed {
		value.Unavailable = append(value.Unavailable, gv.String())
	}
	slices.Sort(value.Unavailable)
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(value)
	value.Digest = digest.Of(data)
	return value, err
}
