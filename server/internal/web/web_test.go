package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestSigningInLeadsToNoOtherSite(t *testing.T) {
	for next, want := range map[string]string{
		"/plans/p-1?page=2": "/plans/p-1?page=2", "": "/", "https://127.0.0.1:1/": "/", "//127.0.0.1:1": "/",
		`/\127.0.0.1:1`: "/", `/./\127.0.0.1:1`: "/", "/\t/127.0.0.1:1": "/", "/\n/127.0.0.1:1": "/", "  //127.0.0.1:1": "/",
		"/.//127.0.0.1:1": "/127.0.0.1:1", "/a/..//127.0.0.1:1": "/127.0.0.1:1", "/#/..//127.0.0.1:1": "/127.0.0.1:1",
		"/\u202e/127.0.0.1:1": "/%e2%80%ae/127.0.0.1:1",
	} {
		answer := httptest.NewRecorder()
		new(site).render(&visit{w: answer, r: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/signin", nil)}, page{redirect: local(next)})
		if got := answer.Header().Get("Location"); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestOnlyTheOldestCensusesMakeRoom(t *testing.T) {
	var all censuses
	put := func(i, releases int) {
		all.put(fmt.Sprint(i), &census{Taken: time.Unix(int64(i), 0), Releases: releases, fresh: time.Now().Add(time.Hour)})
	}
	for i := range 100 {
		put(i, 1000)
	}
	if len(all.kept) != 100 {
		t.Errorf("%d of 100 small ones are kept", len(all.kept))
	}
	for i := range 9 {
		put(100+i, 50_000)
	}
	if len(all.kept) != 8 || all.get("100") != nil || all.get("101") == nil {
		t.Errorf("of nine large ones, these are kept: %v", all.kept)
	}
}

func TestHealthOfARelease(t *testing.T) {
	for objects, want := range map[string]string{
		"":                                   "ready",
		"Deployment:READY Pod:FAILED":        "ready",
		"Job:MISSING":                        "ready",
		"Deployment:PROGRESSING Pod:READY":   "not ready",
		"Deployment:PROGRESSING Pod:FAILED":  "unhealthy",
		"Deployment:READY Service:MISSING":   "unhealthy",
		"Job:FAILED Service:UNKNOWN":         "unhealthy",
		"Deployment:READY ConfigMap:UNKNOWN": "unchecked",
	} {
		status := &flotillav1.GetReleaseStatusResponse{}
		for object := range strings.FieldsSeq(objects) {
			kind, state, _ := strings.Cut(object, ":")
			status.Objects = append(status.Objects, &flotillav1.ObjectStatus{
				Ref: &flotillav1.ObjectRef{Kind: kind}, Health: flotillav1.Health(flotillav1.Health_value["HEALTH_"+state]), Related: kind == "Pod",
			})
		}
		if got := healthOf(status).Word; got != want {
			t.Errorf("%s is %s, want %s", objects, got, want)
		}
	}
	for _, status := range []*flotillav1.GetReleaseStatusResponse{nil, {UnobservedBecause: "it is offline"}} {
		if got := healthOf(status).Word; got != "unchecked" {
			t.Errorf("%v is %s", status, got)
		}
	}
}
