package kube

import (
	"context"
	"io"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// PageSize is how many objects one request of a list asks for.
const PageSize = 500

// Selection is the objects that a Watch follows.
type Selection struct {
	Resource Resource
	// Namespace is empty for all.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	// MetadataOnly makes the objects *metav1.PartialObjectMetadata, in place of
	// *unstructured.Unstructured.
	MetadataOnly bool
}

// Change is what a Watch reports.
type Change int

// The changes. Only Present and Deleted come with an object.
const (
	// Listing starts a list. It comes first, and again if changes were missed.
	Listing Change = iota
	Present
	// Listed ends a list: what has not been Present since Listing doesn't exist.
	Listed
	// Deleted comes with the object's last state.
	Deleted
	// Lost says that what was reported may be out of date, until the next Listed.
	Lost
)

// Watch lists the selection and follows its changes, holding no more than a page
// of it, until ctx ends or it fails as Retry would. It always returns an error.
func (c *Client) Watch(ctx context.Context, selection Selection, report func(Change, metav1.Object)) error {
	var state retrier
	for {
		version, err := c.list(ctx, selection, report)
		for err == nil {
			began, from := time.Now(), version
			version, err = c.follow(ctx, selection, from, report)
			if version != from || time.Since(began) > time.Second {
				state = retrier{}
			} else if err == nil {
				// client-go gives an empty watch, and no error, for a dropped connection.
				err = io.ErrUnexpectedEOF
			}
		}
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			err = apierrors.NewServiceUnavailable("the watch fell behind")
		}
		if ctx.Err() == nil {
			report(Lost, nil)
		}
		if err := c.pause(ctx, &state, err); err != nil {
			return err
		}
	}
}

func (c *Client) list(ctx context.Context, s Selection, report func(Change, metav1.Object)) (version string, err error) {
	options := metav1.ListOptions{LabelSelector: s.Labels, FieldSelector: s.Fields, Limit: PageSize}
	for {
		var page interface {
			runtime.Object
			metav1.ListInterface
		}
		if s.MetadataOnly {
			page, err = c.Metadata.Resource(s.Resource.GroupVersionResource).Namespace(s.Namespace).List(ctx, options)
		} else {
			page, err = c.Dynamic.Resource(s.Resource.GroupVersionResource).Namespace(s.Namespace).List(ctx, options)
		}
		if err != nil {
			return "", err
		}
		if options.Continue == "" {
			report(Listing, nil)
		}
		if err := meta.EachListItem(page, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			if err == nil {
				report(Present, object)
			}
			return err
		}); err != nil {
			return "", err
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			report(Listed, nil)
			return page.GetResourceVersion(), nil
		}
	}
}

// follow runs one watch request, and returns the version that it reached.
func (c *Client) follow(ctx context.Context, s Selection, version string, report func(Change, metav1.Object)) (string, error) {
	options := metav1.ListOptions{
		LabelSelector: s.Labels, FieldSelector: s.Fields,
		ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(300 + rand.Int64N(300)),
	}
	// A proxy can keep a stream open after the API server has ended it.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*options.TimeoutSeconds+30)*time.Second)
	defer cancel()
	open := c.Dynamic.Resource(s.Resource.GroupVersionResource).Namespace(s.Namespace).Watch
	if s.MetadataOnly {
		open = c.Metadata.Resource(s.Resource.GroupVersionResource).Namespace(s.Namespace).Watch
	}
	stream, err := open(ctx, options)
	if err != nil {
		return version, err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return version, apierrors.FromObject(event.Object)
		}
		object, err := meta.Accessor(event.Object)
		if err != nil {
			return version, err
		}
		version = object.GetResourceVersion()
		if event.Type == watch.Deleted {
			report(Deleted, object)
		} else if event.Type != watch.Bookmark {
			report(Present, object)
		}
	}
	return version, ctx.Err()
}
