package conformance

import (
	"context"
	"slices"
	"strings"
	"sync"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func status(r *mt.Release) {
	gone := r.Object(mt.ConfigMap("gone", "1"))
	r.OK(r.Upgrade(gone, r.Object(mt.Deployment("web", "web", "", "")), r.Object("{apiVersion: v1, kind: Secret, metadata: {name: key}, data: {key: aHVudGVy}}")))
	r.Remove(gone)
	result, err := r.Cluster.Status(r.Context(), &modulev1.StatusRequest{Release: r.Ref, Objects: r.Inventory, FullObjects: true}, func(*flotillav1.Event) {})
	r.Check(err)
	var health []flotillav1.Health
	for _, object := range result.GetObjects() {
		health = append(health, object.GetHealth())
	}
	r.Want("the health", health, "[HEALTH_MISSING HEALTH_PROGRESSING HEALTH_READY]")
	r.Mentions(strings.ToUpper(strings.Join(result.GetObjects()[1].GetColumns(), " ")), "READY")
	secret := string(result.GetObjects()[2].GetJson())
	r.Mentions(secret, `"key"`)
	r.Want("the Secret's data is shown", strings.Contains(secret, "aHVudGVy"), "false")
}

func capabilities(r *mt.Release) {
	inspect := func(known string) *modulev1.Capabilities {
		inspection, err := r.Cluster.Inspect(r.Context(), &modulev1.InspectRequest{Release: r.Ref, Capabilities: true, KnownCapabilities: known})
		r.Check(err)
		return inspection.GetCapabilities()
	}
	before := inspect("")
	r.Want("the major version", before.GetMajor(), "1")
	r.OK(r.Upgrade(r.Object(r.CRD("size", "v1"))))
	after := inspect(before.GetDigest())
	r.Want("the new kind is listed", slices.Contains(after.GetApiVersions(), r.Namespace+".example.com/v1/Widget"), "true")
	// Other tests add kinds meanwhile.
	r.Eventually("known capabilities are left out", func() bool {
		after = inspect(after.GetDigest())
		return len(after.GetKinds()) == 0
	})
}

func lookup(r *mt.Release) {
	r.Put(r.Unclaimed(mt.ConfigMap("found", "here")))
	find := func(name string) string {
		result, err := r.Cluster.Lookup(r.Context(), &modulev1.LookupRequest{Release: r.Ref, ApiVersion: "v1", Kind: "ConfigMap", Namespace: r.Namespace, Name: name})
		r.Check(err)
		return string(result.GetJson())
	}
	r.Mentions(find("found"), `"value":"here"`)
	r.Mentions(find(""), `"items":[`, `"value":"here"`)
	r.Want("a missing object", find("missing"), "")
}

func marks(r *mt.Release) {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	var mu sync.Mutex
	var heard []*modulev1.Marks
	ended := make(chan error, 1)
	go func() {
		ended <- r.Cluster.WatchMarks(ctx, &modulev1.MarksRequest{Namespace: r.Namespace}, func(marks *modulev1.Marks) {
			mu.Lock()
			defer mu.Unlock()
			heard = append(heard, marks)
		})
	}()
	hears := func(what string, is func(*modulev1.Marks) bool) {
		r.Eventually(what, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.ContainsFunc(heard, is)
		})
	}
	hears("the marks are complete", (*modulev1.Marks).GetComplete)
	r.OK(r.Record(r.Upgrade(), 0))
	hears("the release is marked", func(marks *modulev1.Marks) bool {
		return len(marks.GetMarks()) == 1 && marks.GetMarks()[0].GetNewest().GetRevision() == 1
	})
	stop()
	r.Want("the watch ends with an error", <-ended != nil, "true")
}
