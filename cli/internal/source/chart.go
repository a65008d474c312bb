package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/provenance"

	"github.com/flotilla-sh/flotilla/cli/internal/source/fetch"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/digest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Chart is a packed chart.
type Chart struct {
	Archive      []byte
	Digest, Name string
	Deprecated   bool
}

// Load finds the chart that ref names: a directory, an archive, a URL, an
// oci:// reference, REPOSITORY/NAME, or a name within options.Repo.
func Load(ctx context.Context, ref string, options ChartOptions, helm HelmOptions, stderr io.Writer) (*Chart, error) {
	ref = strings.TrimSpace(ref)
	l := &locator{ChartOptions: options, fetcher: helm.fetcher(options, stderr), stderr: stderr}
	c, err := l.load(ctx, ref)
	if err != nil {
		return nil, explain(problem.Chart, "chart "+fetch.Redact(ref), err)
	}
	return c, nil
}

type locator struct {
	ChartOptions
	fetcher *fetch.Client
	stderr  io.Writer
}

func (l *locator) load(ctx context.Context, ref string) (*Chart, error) {
	found, err := l.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	metadata, err := metadataOf(found.Archive)
	if err != nil {
		return nil, err
	}
	if l.Verify {
		if err := verify(found, metadata, l.Keyring); err != nil {
			return nil, err
		}
	}
	return &Chart{Archive: found.Archive, Digest: digest.Of(found.Archive), Name: metadata.Name, Deprecated: metadata.Deprecated}, nil
}

func (l *locator) find(ctx context.Context, ref string) (*fetch.Chart, error) {
	version := strings.TrimSpace(l.Version)
	if version == "" && l.Devel {
		version = fetch.AnyVersion
	}
	if l.Repo != "" {
		return l.fetcher.InRepository(ctx, l.Repo, ref, version)
	}
	info, err := os.Stat(ref)
	switch {
	case err == nil && info.IsDir():
		return l.directory(ctx, ref)
	case err == nil:
		return l.file(ref)
	case strings.Contains(ref, "://"):
		return l.fetcher.At(ctx, ref, version)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case filepath.IsAbs(ref) || strings.HasPrefix(ref, "."):
		return nil, problem.New(problem.NotFound, "path not found")
	case !strings.Contains(ref, "/"):
		return nil, problem.New(problem.NotFound, "path not found; name a chart of a repository as REPOSITORY/NAME, or with --repo")
	}
	repository, name, _ := strings.Cut(ref, "/")
	found, err := l.fetcher.InListed(ctx, repository, name, version)
	if errors.Is(err, fetch.ErrNotListed) {
		return nil, problem.New(problem.NotFound, "path not found, and %w", err)
	}
	return found, err
}

func (l *locator) directory(ctx context.Context, dir string) (*fetch.Chart, error) {
	if l.Verify {
		return nil, problem.New(problem.Invalid, "unpacked charts cannot be verified: give --verify a signed archive")
	}
	if l.DependencyUpdate {
		if err := l.updateDependencies(ctx, dir); err != nil {
			return nil, err
		}
	}
	archive, err := pack(dir, l.stderr)
	return &fetch.Chart{Archive: archive}, err
}

func (l *locator) file(path string) (*fetch.Chart, error) {
	archive, err := fetch.ReadFile(path, chart.MaxArchiveBytes)
	found := &fetch.Chart{Archive: archive, FileName: filepath.Base(path)}
	if err == nil && l.Verify {
		if found.Provenance, err = fetch.ReadFile(path+".prov", fetch.MaxProvenanceBytes); err != nil {
			err = fmt.Errorf("reading its provenance file %s.prov: %w", path, err)
		}
	}
	return found, err
}

func verify(c *fetch.Chart, metadata *helmchart.Metadata, keyring string) error {
	keys, err := provenance.NewFromKeyring(keyring, "")
	if err != nil {
		return problem.New(problem.Invalid, "loading the keyring %s: %w; name one with --keyring, as `gpg --export` writes it", keyring, err)
	}
	if _, err := keys.Verify(c.Archive, c.Provenance, cmp.Or(c.FileName, archiveName(metadata))); err != nil {
		return fmt.Errorf("its signature does not verify: %w", err)
	}
	return nil
}

// explain names the subject of err, and gives it a reason if it has none.
func explain(reason flotillav1.Reason, subject string, err error) error {
	if own := problem.ReasonOf(err); own != problem.Internal {
		reason = own
	}
	return problem.New(reason, "%s: %w", subject, err)
}
