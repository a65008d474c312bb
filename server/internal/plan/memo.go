package plan

import (
	"cmp"
	"crypto/sha256"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/server/internal/recent"
)

const (
	memoBytes = 24 << 20
	// memoOverhead is about what an entry takes beside its object's content.
	memoOverhead = 1500
)

// Memo remembers what the documents of recent manifests came to. Parsing them is
// most of planning, and an upgrade or another cluster changes few. It changes no
// plan, is safe for concurrent use, and remembers nothing if it is nil.
type Memo struct {
	documents *recent.Cache[memoKey, *document]
}

// memoKey has the release, as that is written into the object.
type memoKey struct {
	text            [sha256.Size]byte
	namespace, name string
}

// document is an object of a manifest.
type document struct {
	// Object has only its type, name and source once it is encoded.
	*manifest.Object
	defines []*modulev1.Kind
	encoded *modulev1.Object
	// key is set if the object is all that its text holds.
	key  *memoKey
	text string
}

// NewMemo returns an empty Memo.
func NewMemo() *Memo { return &Memo{recent.New[memoKey, *document](memoBytes)} }

func (m *Memo) get(key memoKey) *document {
	if m == nil {
		return nil
	}
	return m.documents.Get(key)
}

func (m *Memo) add(key memoKey, d *document) {
	if m != nil {
		m.documents.Add(key, d, int64(len(d.encoded.GetContent().GetData()))+memoOverhead)
	}
}

// readManifest is manifest.Parse, for the documents that the memo lacks.
func (p *planner) readManifest() ([]*document, error) {
	texts := strings.SplitAfter(p.Content.GetManifest(), "\n---\n")
	found, errs := make([][]*document, len(texts)), make([]error, len(texts))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, text := range texts {
		key := memoKey{sha256.Sum256([]byte(text)), p.Release.GetNamespace(), p.Release.GetName()}
		if known := p.Memo.get(key); known != nil {
			found[i] = []*document{{Object: known.Object, defines: known.defines, encoded: known.encoded, text: text}}
			continue
		}
		group.Go(func() error {
			var objects []*manifest.Object
			objects, errs[i] = manifest.Parse(text, "the manifest")
			for _, o := range objects {
				found[i] = append(found[i], &document{Object: o, defines: o.DefinedKinds()})
			}
			if len(objects) == 1 {
				found[i][0].key = &key
			}
			return nil
		})
	}
	_ = group.Wait()
	return slices.Concat(found...), cmp.Or(errs...)
}

// claim returns a document's object as it is sent to Kubernetes.
func (p *planner) claim(d *document) (*modulev1.Object, error) {
	o := d.Object
	if d.encoded != nil {
		if p.kinds.namespace(o.Ref(), p.Release.GetNamespace()) == d.encoded.GetRef().GetNamespace() {
			return sharing(d.encoded), nil
		}
		// Its kind has another scope here than where it was first planned.
		again, err := manifest.Parse(d.text, "the manifest")
		if err != nil {
			return nil, err
		}
		o = again[0]
	}
	outline := &manifest.Object{Source: o.Source}
	outline.SetGroupVersionKind(o.GroupVersionKind())
	outline.SetNamespace(o.GetNamespace())
	outline.SetName(o.GetName())
	if err := o.Claim(p.Release); err != nil {
		return nil, malformed(o, err)
	}
	encoded, err := p.encode(o)
	if err == nil && d.key != nil {
		p.Memo.add(*d.key, &document{Object: outline, defines: d.defines, encoded: sharing(encoded)})
	}
	return encoded, err
}

// sharing returns a copy of an object that shares only its data.
func sharing(o *modulev1.Object) *modulev1.Object {
	return &modulev1.Object{
		Ref: proto.CloneOf(o.GetRef()), Version: o.GetVersion(), Source: o.GetSource(),
		Content: &modulev1.Content{Digest: o.GetContent().GetDigest(), Data: o.GetContent().GetData()},
	}
}
