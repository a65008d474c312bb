package apply

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// put creates or updates.
func (x *write) put(ctx context.Context, object map[string]any, dry bool) (*live.Meta, error) {
	method, validation := http.MethodPut, metav1.FieldValidationStrict
	if x.Live == nil {
		method = http.MethodPost
	}
	if x.Options.GetSkipValidation() {
		validation = metav1.FieldValidationWarn
	}
	return x.request(ctx, method, object, dry, map[string]string{"fieldValidation": validation})
}

func (x *write) request(ctx context.Context, method string, object map[string]any, dry bool, params map[string]string) (*live.Meta, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	name, contentType, accept := x.Name, runtime.ContentTypeJSON, kube.AcceptMetadata
	switch method {
	case http.MethodPost:
		name = ""
	case http.MethodPatch:
		contentType = string(types.ApplyPatchType)
	}
	if x.whole != nil {
		accept = runtime.ContentTypeJSON
	}
	request := x.Kube.Request(method, x.Resource, x.Namespace, name).Body(body).
		SetHeader("Content-Type", contentType).SetHeader("Accept", accept).Param("fieldManager", fields.Manager)
	for key, value := range params {
		request.Param(key, value)
	}

	var answer []byte
	attempt := func(ctx context.Context) error {
		result := request.Do(ctx)
		err := result.Error()
		// These come as 500s, which would be retried. A dry run doesn't wait for a webhook.
		if illTyped(err) || dry && strings.Contains(messageOf(err), "failed calling webhook") {
			return problem.New(problem.Rejected, "%w", err)
		}
		answer, _ = result.Raw()
		return err
	}
	if dry {
		request.Param("dryRun", metav1.DryRunAll)
		err = x.Kube.Retry(ctx, attempt)
	} else {
		err = x.change(ctx, x.Address, x.Tracked, attempt)
	}
	if err != nil {
		return nil, err
	}
	after := &live.Meta{}
	if x.whole != nil {
		err = x.whole.UnmarshalJSON(answer)
	}
	return after, errors.Join(err, json.Unmarshal(answer, after))
}
