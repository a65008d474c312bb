package image

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// build is all that the images depend on, beside the programs: the same build of
// the same programs has the same digests.
type build struct {
	dist, registry    string
	push              bool
	version, revision string
	epoch             int64
}

func (b build) run(ctx context.Context, out io.Writer) error {
	for _, program := range []string{"flotilla-server", "flotilla-agent"} {
		tag, err := b.tag(program)
		if err != nil {
			return err
		}
		index, err := b.index(program)
		if err != nil {
			return err
		}
		dir := filepath.Join(b.dist, "images", program)
		if err := save(dir, tag, index); err != nil {
			return fmt.Errorf("writing %s: %w", dir, err)
		}
		if b.push {
			if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
				return fmt.Errorf("pushing %s: %w", tag, err)
			}
		}
		digest, err := index.Digest()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s@%s in %s\n", tag, digest, dir)
	}
	return nil
}

func (b build) tag(program string) (name.Tag, error) {
	text := strings.TrimRight(b.registry, "/") + "/" + program + ":" + strings.ReplaceAll(b.version, "+", "_")
	tag, err := name.NewTag(text)
	if err != nil {
		return tag, fmt.Errorf("%s is no name for an image: %w", text, err)
	}
	// A name without a host would be pushed to Docker Hub.
	if host, _, _ := strings.Cut(b.registry, "/"); b.push && !strings.ContainsAny(host, ".:") {
		return tag, fmt.Errorf("a push needs a registry's host, as in REGISTRY=registry.example.com/team, not %q", b.registry)
	}
	return tag, nil
}

func (b build) index(program string) (v1.ImageIndex, error) {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := b.image(program, arch)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	return index, nil
}

func (b build) image(program, arch string) (v1.Image, error) {
	binary, err := readProgram(filepath.Join(b.dist, "linux-"+arch, program), arch)
	if err != nil {
		return nil, err
	}
	created := time.Unix(b.epoch, 0).UTC()
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: arch, Created: v1.Time{Time: created}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + program}, User: fmt.Sprintf("%d:%d", user, user), WorkingDir: "/" + home, Env: []string{"HOME=/" + home},
			Labels: map[string]string{
				oci.AnnotationTitle: program, oci.AnnotationVersion: b.version, oci.AnnotationRevision: b.revision,
				oci.AnnotationCreated: created.Format(time.RFC3339), oci.AnnotationLicenses: "Apache-2.0", oci.AnnotationSource: "https://github.com/flotilla-sh/flotilla",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	// The base has no date, so that all versions of both programs share its layer.
	base, err := layer(time.Unix(0, 0), baseFiles()...)
	if err != nil {
		return nil, err
	}
	top, err := layer(created, file{name: program, mode: 0o755, data: binary})
	if err != nil {
		return nil, err
	}
	history := v1.History{Created: v1.Time{Time: created}, CreatedBy: "make images"}
	return mutate.Append(image, mutate.Addendum{Layer: base, History: history}, mutate.Addendum{Layer: top, History: history})
}

// save replaces dir with an OCI layout that has the one tag.
func save(dir string, tag name.Tag, index v1.ImageIndex) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index, layout.WithAnnotations(map[string]string{oci.AnnotationRefName: tag.TagStr(), "io.containerd.image.name": tag.String()}))
}
