package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Actor is on whose behalf requests are made. It travels in their context, so
// all actors share a Client's connection, rate limit and discovery.
type Actor struct {
	// User is impersonated, with Groups. Without one the client's own rights apply.
	User   string
	Groups []string
	// Namespaces, unless empty, are the only ones that requests may reach.
	Namespaces []string
}

type actorKey struct{}

// As returns a context whose requests are the actor's.
func As(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// AsItself returns a context whose requests are the client's own.
func AsItself(ctx context.Context) context.Context { return As(ctx, Actor{}) }

// ActorOf returns the actor of a context's requests.
func ActorOf(ctx context.Context) Actor {
	actor, _ := ctx.Value(actorKey{}).(Actor)
	return actor
}

// acting is the transport that makes a request its actor's.
type acting struct{ next http.RoundTripper }

func (t acting) RoundTrip(request *http.Request) (*http.Response, error) {
	actor := ActorOf(request.Context())
	if !actor.reaches(request.Method, request.URL.Path) {
		return forbid(request, "it is outside the agent's --namespaces "+strings.Join(actor.Namespaces, ","))
	}
	if actor.User == "" {
		return t.next.RoundTrip(request)
	}
	// The second identity would be granted by the rights behind the first.
	if request.Header.Get(authenticationv1.ImpersonateUserHeader) != "" {
		return forbid(request, "the kubeconfig impersonates someone already, so Flotilla can't act as "+actor.User)
	}
	request = request.Clone(request.Context())
	request.Header.Set(authenticationv1.ImpersonateUserHeader, actor.User)
	for _, group := range actor.Groups {
		request.Header.Add(authenticationv1.ImpersonateGroupHeader, group)
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go close idle connections.
func (t acting) WrappedRoundTripper() http.RoundTripper { return t.next }

// reaches is the last line of defence: commands are checked before they begin,
// but a kind that was unknown then may turn out to be cluster-scoped.
func (a Actor) reaches(method, path string) bool {
	if len(a.Namespaces) == 0 {
		return true
	}
	parts := strings.Split(path, "/")
	// A proxy before the API server may put a path of its own first.
	start := slices.IndexFunc(parts, func(part string) bool { return part == "api" || part == "apis" })
	if start < 0 {
		return false
	}
	if parts[start] == "api" {
		parts = slices.Insert(parts, start+1, "")
	}
	if len(parts) < start+4 {
		return false
	}
	group, rest := parts[start+1], parts[start+3:]
	switch {
	case rest[0] != "namespaces":
		// These tell whether a claim is waiting for its Pod, and what the actor may do.
		return group == "storage.k8s.io" && rest[0] == "storageclasses" && method == http.MethodGet ||
			group == "authorization.k8s.io" && rest[0] == "selfsubjectaccessreviews"
	case len(rest) == 1:
		// Only --create-namespace comes here, for a release's own.
		return group == "" && method == http.MethodPost
	default:
		return slices.Contains(a.Namespaces, rest[1]) && (len(rest) > 2 || group == "" && method == http.MethodGet)
	}
}

// forbid answers as the API server would, so that the request's maker goes on
// just as it does for want of a right.
func forbid(request *http.Request, why string) (*http.Response, error) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
	body, err := json.Marshal(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: why,
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusForbidden, Request: request,
		Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}
