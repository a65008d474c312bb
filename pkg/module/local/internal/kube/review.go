package kube

import (
	"context"
	"encoding/json"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
)

// Allowed asks Kubernetes whether the context's actor may do something.
func (c *Client) Allowed(ctx context.Context, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
	err := c.review(ctx, Builtin(authorizationv1.GroupName, "selfsubjectaccessreviews", "SelfSubjectAccessReview", false), review)
	return review.Status.Allowed, Problem(err, "asking whether %s may %s %s", ActorOf(ctx).User, action.Verb, action.Resource)
}

// Username returns the name that Kubernetes knows the client by. It is empty
// before Kubernetes 1.28, which can't say.
func (c *Client) Username(ctx context.Context) (string, error) {
	if known := c.username.Load(); known != nil {
		return *known, nil
	}
	review := &authenticationv1.SelfSubjectReview{}
	err := c.review(AsItself(ctx), Builtin(authenticationv1.GroupName, "selfsubjectreviews", "SelfSubjectReview", false), review)
	if err != nil && !apierrors.IsNotFound(err) {
		return "", Problem(err, "asking who the agent is")
	}
	c.username.Store(&review.Status.UserInfo.Username)
	return review.Status.UserInfo.Username, nil
}

// review sends a question, and fills in its answer.
func (c *Client) review(ctx context.Context, resource Resource, question runtime.Object) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	if body, err = c.Read(ctx, c.Request(http.MethodPost, resource, "", "").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)); err != nil {
		return err
	}
	return json.Unmarshal(body, question)
}
