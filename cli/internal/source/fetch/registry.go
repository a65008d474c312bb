package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	ociScheme = "oci://"

	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
	provenanceLayer  = "application/vnd.cncf.helm.chart.provenance.v1.prov"
)

// fromRegistry pulls HOST/NAME[:TAG][@DIGEST].
func (c *Client) fromRegistry(ctx context.Context, ref, version string) (*Chart, error) {
	tagged, pinned, isPinned := strings.Cut(ref, "@")
	repo, err := remote.NewRepository(tagOf(tagged))
	// A script's unset variable must not come to mean the latest version.
	if isPinned && pinned == "" || strings.HasSuffix(tagged, ":") {
		err = errors.New("the tag or digest is empty")
	}
	if err != nil {
		return nil, problem.New(problem.Invalid, "%w; the form is oci://HOST/NAME[:TAG][@DIGEST]", err)
	}
	tag := repo.Reference.Reference
	if tag != "" && version != "" && version != AnyVersion && tag != tagOf(version) {
		return nil, problem.New(problem.Invalid, "its tag is %s, but the version asked for is %s", tag, version)
	}
	client, err := c.Access.httpClient()
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	login, err := c.registryLogin(repo.Reference.Host())
	if err != nil {
		return nil, err
	}
	authorized := &auth.Client{Client: client, Credential: login, Cache: auth.NewCache()}
	authorized.SetUserAgent(userAgent)
	repo.Client, repo.PlainHTTP = authorized, c.PlainHTTP

	return retry(ctx, c, ociScheme+ref, func() (*Chart, error) {
		reference, err := resolveReference(ctx, repo, tag, pinned, version)
		if err != nil {
			return nil, err
		}
		return c.pull(ctx, repo, reference)
	})
}

// tagOf spells a version as a tag, which cannot hold a plus sign.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

// registryLogin looks where Helm does: the flags, its own file, and then Docker's.
func (c *Client) registryLogin(host string) (auth.CredentialFunc, error) {
	if c.Access.Username != "" || c.Access.Password != "" {
		return auth.StaticCredential(host, auth.Credential{Username: c.Access.Username, Password: c.Access.Password}), nil
	}
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	helm, err := credentials.NewStore(c.RegistryConfig, options)
	if err != nil {
		return nil, problem.New(problem.Invalid, "reading Helm's registry logins: %w", err)
	}
	if docker, err := credentials.NewStoreFromDocker(options); err == nil {
		return credentials.Credential(credentials.NewStoreWithFallbacks(helm, docker)), nil
	}
	return credentials.Credential(helm), nil
}

// resolveReference returns the tag or digest to pull.
func resolveReference(ctx context.Context, repo *remote.Repository, tag, pinned, version string) (string, error) {
	if _, err := semver.NewVersion(version); err == nil {
		tag = tagOf(version)
	}
	switch {
	case pinned != "" && tag != "":
		// A digest outlives its tag, but must not contradict it.
		found, err := repo.Resolve(ctx, tag)
		if err == nil && found.Digest.String() != pinned {
			return "", problem.New(problem.Invalid, "digest mismatch: the tag %s is now %s", tag, found.Digest)
		}
		if err != nil && !errors.Is(err, errdef.ErrNotFound) {
			return "", err
		}
		return "@" + pinned, nil
	case pinned != "":
		return "@" + pinned, nil
	case tag != "":
		return tag, nil
	}
	var versions []string
	err := repo.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			if version, err := semver.StrictNewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
				versions = append(versions, version.Original())
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	i, err := choose(versions, version)
	if err != nil {
		return "", err
	}
	return tagOf(versions[i]), nil
}

func (c *Client) pull(ctx context.Context, repo *remote.Repository, reference string) (*Chart, error) {
	layers, err := layersOf(ctx, repo, reference, true)
	if err != nil {
		return nil, err
	}
	layer := func(types ...string) int {
		return slices.IndexFunc(layers, func(l ocispec.Descriptor) bool { return slices.Contains(types, l.MediaType) })
	}
	read := func(i int, limit int64) ([]byte, error) {
		if layers[i].Size > limit {
			return nil, overLimit(limit)
		}
		return content.FetchAll(ctx, repo.Blobs(), layers[i])
	}
	archive, signature := layer(chartLayer, legacyChartLayer), layer(provenanceLayer)
	if archive < 0 {
		return nil, fmt.Errorf("%s is not a Helm chart: it has no layer of type %s", reference, chartLayer)
	}
	if signature < 0 && c.Provenance {
		return nil, fmt.Errorf("%s was pushed without a provenance file, so it cannot be verified", reference)
	}
	found := &Chart{}
	found.Archive, err = c.cached(layers[archive].Digest.String(), func() ([]byte, error) { return read(archive, chart.MaxArchiveBytes) })
	if err == nil && c.Provenance {
		found.Provenance, err = read(signature, MaxProvenanceBytes)
	}
	return found, err
}

// layersOf returns the layers of a manifest, or those of all the manifests in an index.
func layersOf(ctx context.Context, repo *remote.Repository, reference string, top bool) ([]ocispec.Descriptor, error) {
	_, data, err := oras.FetchBytes(ctx, repo, reference, oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, err
	}
	var manifest struct{ Layers, Manifests []ocispec.Descriptor }
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("the manifest of %s: %w", reference, err)
	}
	if !top {
		return manifest.Layers, nil
	}
	for _, child := range manifest.Manifests {
		layers, err := layersOf(ctx, repo, child.Digest.String(), false)
		if err != nil {
			return nil, err
		}
		manifest.Layers = append(manifest.Layers, layers...)
	}
	return manifest.Layers, nil
}
