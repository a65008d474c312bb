package apply

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (r *Request) secret() bool { return r.Resource.Group == "" && r.Resource.Kind == "Secret" }

// checkSecretData refuses malformed data before Kubernetes does, which would
// quote the value and not name its key.
func checkSecretData(secret map[string]any) error {
	data, ok := secret["data"].(map[string]any)
	if !ok && secret["data"] != nil {
		return problem.New(problem.Rejected, "data is %w: it must be a map", ErrInvalid)
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		encoded, ok := data[key].(string)
		if _, err := base64.StdEncoding.DecodeString(encoded); err != nil || !ok && data[key] != nil {
			return problem.New(problem.Rejected, "data[%q] is %w: it must be a string in base64; pass it through b64enc, or use stringData", key, ErrInvalid)
		}
	}
	return nil
}

// redact removes a Secret's values from what Kubernetes or a webhook said of it.
func (r *Request) redact(text string) string {
	// Shorter ones would match all over the message, and so be told by its gaps.
	const shortest = 4
	var secret struct{ Data map[string][]byte }
	// Malformed data is never sent.
	if !r.secret() || json.Unmarshal(r.Object.GetContent().GetData(), &secret) != nil {
		return text
	}
	for _, value := range secret.Data {
		if len(value) >= shortest {
			text = strings.NewReplacer(string(value), "[redacted]", base64.StdEncoding.EncodeToString(value), "[redacted]").Replace(text)
		}
	}
	return text
}
