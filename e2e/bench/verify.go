package bench

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// state is a release as the API server has it, whichever tool made it.
type state struct {
	objects []object
	// versions are the live objects' resourceVersions, by path.
	versions map[string]string
}

// deployed fails unless Helm's record of a revision says "deployed", and each
// object of its manifest exists and belongs to the release.
func (p *plane) deployed(ctx context.Context, r release, revision int) (s state, err error) {
	mapper, err := p.mapper()
	if err != nil {
		return s, err
	}
	if s.objects, err = p.recorded(ctx, mapper, r, revision); err != nil {
		return s, err
	}
	s.versions, err = p.versions(ctx, map[release][]object{r: s.objects})
	return s, err
}

// recorded returns the objects in Helm's record of a deployed revision.
func (p *plane) recorded(ctx context.Context, mapper meta.RESTMapper, r release, revision int) ([]object, error) {
	secret, err := p.Client.CoreV1().Secrets(r.namespace).Get(ctx, fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.name, revision), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	if err != nil {
		return nil, err
	}
	var record struct {
		Manifest string
		Info     struct{ Status string }
	}
	if err := json.NewDecoder(text).Decode(&record); err != nil {
		return nil, err
	}
	parsed, err := manifest.Parse(record.Manifest, secret.Name)
	if err != nil {
		return nil, err
	}
	if record.Info.Status != "deployed" || len(parsed) == 0 {
		return nil, fmt.Errorf("%s is %s, with %d objects", secret.Name, record.Info.Status, len(parsed))
	}
	return prepare(mapper, r, parsed)
}

// live lists the collections that hold some objects, and returns all that is in them by path.
func (p *plane) live(ctx context.Context, objects []object) (map[string]*metav1.PartialObjectMetadata, error) {
	found, listed := map[string]*metav1.PartialObjectMetadata{}, map[string]bool{}
	for _, o := range objects {
		if listed[o.collection] {
			continue
		}
		listed[o.collection] = true
		body, err := p.Client.Discovery().RESTClient().Get().AbsPath(o.collection).
			SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		var list metav1.PartialObjectMetadataList
		if err := json.Unmarshal(body, &list); err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			found[path.Join(o.collection, item.Name)] = &item
		}
	}
	return found, nil
}

func (p *plane) versions(ctx context.Context, releases map[release][]object) (map[string]string, error) {
	var all []object
	for _, objects := range releases {
		all = append(all, objects...)
	}
	live, err := p.live(ctx, all)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for r, objects := range releases {
		for _, o := range objects {
			found := live[o.path()]
			if found == nil || !manifest.OwnedBy(found, r.ref()) {
				return nil, fmt.Errorf("%s is missing, or is not of release %s", o.path(), r.name)
			}
			versions[o.path()] = found.ResourceVersion
		}
	}
	return versions, nil
}

// changedSince returns how many objects an upgrade changed in the manifest. It
// fails if that is none, or if one of them was not written.
func (s state) changedSince(before state) (changed int, err error) {
	bodies := map[string][]byte{}
	for _, o := range before.objects {
		bodies[o.path()] = o.body
	}
	for _, o := range s.objects {
		if bytes.Equal(o.body, bodies[o.path()]) {
			continue
		}
		if changed++; s.versions[o.path()] == before.versions[o.path()] {
			return 0, fmt.Errorf("%s changed in the manifest, but not in the cluster", o.path())
		}
	}
	if changed == 0 {
		return 0, errors.New("the upgrade changed no object: choose another value")
	}
	return changed, nil
}

// gone fails if an uninstall left an object that is not to be kept.
func (p *plane) gone(ctx context.Context, objects []object) error {
	objects = slices.DeleteFunc(slices.Clone(objects), object.isCRD)
	live, err := p.live(ctx, objects)
	for _, o := range objects {
		if found := live[o.path()]; found != nil && !manifest.Kept(found) && found.DeletionTimestamp == nil {
			return fmt.Errorf("%s is still there", o.path())
		}
	}
	return err
}
