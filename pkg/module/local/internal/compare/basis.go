package compare

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Basis returns BasisEntry.digest.
func (p Pair) Basis() (string, error) {
	if p.Live == nil {
		return "", nil
	}
	part := objectdiff.Declared(objectdiff.Bare(p.Live.Object), p.Wanted)
	// It may be read at another version, once its CRD is upgraded.
	delete(part, "apiVersion")
	volatile := p.scaled()
	if rule := objectdiff.Injected(p.Wanted); rule != nil {
		injected, _ := objectdiff.Ignored([]*flotillav1.IgnoreRule{rule}, &flotillav1.ObjectRef{Kind: rule.GetKind(), Name: rule.GetName()})
		volatile = append(volatile, injected...)
	}
	// Held to the chart's values, they are the same whatever the cluster has.
	part = objectdiff.Hold(part, p.Wanted, volatile)

	// Without the UID, which is random and is never stored, no guess at a Secret's data can be tested.
	var key []byte
	if objectdiff.IsSecret(p.Wanted) {
		key = []byte(p.Live.GetUID())
	}
	sum := hmac.New(sha256.New, key)
	if err := json.NewEncoder(sum).Encode(part); err != nil {
		return "", fmt.Errorf("encoding %s %s: %w", p.Live.GetKind(), p.Live.GetName(), err)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:sha256.Size/2]), nil
}
