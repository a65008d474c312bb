package confine

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// Lookups reads objects through a gate. It is safe for concurrent use.
type Lookups struct {
	gate    *Gate
	cluster module.Reader
	scopes  func() Scopes
	caller  *modulev1.Caller

	mu   sync.Mutex
	read []string
}

// Lookups returns a way to read a cluster's objects as the caller.
func (g *Gate) Lookups(cluster module.Reader, capabilities *modulev1.Capabilities, caller *modulev1.Caller) *Lookups {
	return &Lookups{gate: g, cluster: cluster, caller: caller, scopes: sync.OnceValue(func() Scopes { return ScopesOf(capabilities) })}
}

// Lookup is that of module.Reader.
func (l *Lookups) Lookup(ctx context.Context, req *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
	kind := schema.FromAPIVersionAndKind(req.GetApiVersion(), req.GetKind()).GroupKind()
	home := l.scopes().Home(&flotillav1.ObjectRef{Group: kind.Group, Kind: kind.Kind, Namespace: req.GetNamespace()})
	switch {
	// Charts read their own namespace for its labels and annotations.
	case kind == schema.GroupKind{Kind: "Namespace"} && req.GetName() != "":
		home = req.GetName()
	// The cluster is not asked, as the kind may have appeared since, with any scope.
	case Limited(l.gate.mandate) && l.scopes().absent(kind):
		return &modulev1.LookupResult{}, nil
	}
	// The object's name is left out, as it may be a value.
	what := "the chart looks up"
	if req.GetForValues() {
		what = "values are to be read from"
	}
	if err := l.gate.Pass([]string{home}, "%s a %.80s elsewhere", what, kind.Kind); err != nil {
		return nil, err
	}
	req.Release, req.Caller = l.gate.release, l.caller
	result, err := l.cluster.Lookup(ctx, req)
	if err == nil && Limited(l.gate.mandate) && kind == (schema.GroupKind{Kind: "Secret"}) {
		result, err = withoutHelmRecords(result)
	}
	if len(result.GetJson()) > 0 {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.read = Beyond(l.gate.release, l.read, []string{home})
	}
	return result, err
}

// Read returns the namespaces, besides the release's, in which something was found.
func (l *Lookups) Read() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.read
}

// withoutHelmRecords takes them out of a Secret or a list of Secrets, since they
// are copies of revisions that may reach beyond their namespace.
func withoutHelmRecords(result *modulev1.LookupResult) (*modulev1.LookupResult, error) {
	const recordType = "helm.sh/release.v1"
	if !bytes.Contains(result.GetJson(), []byte(recordType)) {
		return result, nil
	}
	found, err := manifest.Decode(result.GetJson())
	if err != nil || found.Object["type"] == recordType {
		return &modulev1.LookupResult{}, err
	}
	items, isList := found.Object["items"].([]any)
	if !isList {
		return result, nil
	}
	found.Object["items"] = slices.DeleteFunc(items, func(item any) bool {
		secret, _ := item.(map[string]any)
		return secret["type"] == recordType
	})
	data, err := json.Marshal(found.Object)
	return &modulev1.LookupResult{Json: data}, err
}
