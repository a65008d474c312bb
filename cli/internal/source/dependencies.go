package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/errgroup"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/cli/internal/source/fetch"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/digest"
)

// subchart is a dependency that has been resolved.
type subchart struct {
	*helmchart.Metadata
	archive []byte
}

// updateDependencies does what `helm dependency update` does, if charts/ lacks
// a dependency. The directory is left alone unless all of them can be had.
func (l *locator) updateDependencies(ctx context.Context, dir string) error {
	archive, err := pack(dir, io.Discard)
	if err != nil {
		return err
	}
	c, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	missing := func(d *helmchart.Dependency) bool {
		return !slices.ContainsFunc(c.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == d.Name })
	}
	wanted := c.Metadata.Dependencies
	if !slices.ContainsFunc(wanted, missing) {
		return nil
	}

	subcharts := make([]*subchart, len(wanted))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, d := range wanted {
		group.Go(func() (err error) {
			switch {
			case d.Repository != "":
				subcharts[i], err = l.resolve(ctx, dir, d)
			case missing(d):
				err = errors.New("it names no repository, and is not in charts/")
			}
			if err != nil {
				return fmt.Errorf("dependency %s: %w", d.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := l.saveSubcharts(filepath.Join(dir, "charts"), subcharts); err != nil {
		return err
	}
	return writeLock(dir, c, subcharts)
}

// resolve fetches a dependency. If d names its repository by an alias, that
// becomes the URL, which is what the lock file's digest covers.
func (l *locator) resolve(ctx context.Context, dir string, d *helmchart.Dependency) (*subchart, error) {
	constraint, err := semver.NewConstraint(d.Version)
	if err != nil {
		return nil, fmt.Errorf("version %q: %w", d.Version, err)
	}
	// The login on the command line is not for whichever hosts a chart may name.
	fetcher := l.fetcher.WithoutLogin()
	found := &fetch.Chart{}
	if path, ok := strings.CutPrefix(d.Repository, "file://"); ok {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		found.Archive, err = pack(path, l.stderr)
	} else if d.Repository, err = fetcher.URLOf(d.Repository); err == nil {
		found, err = fetcher.InRepository(ctx, d.Repository, d.Name, d.Version)
	}
	if err != nil {
		return nil, err
	}
	metadata, err := metadataOf(found.Archive)
	if err != nil {
		return nil, err
	}
	if version, err := semver.NewVersion(metadata.Version); err != nil || !constraint.Check(version) {
		return nil, fmt.Errorf("%s has version %s, which is not %s", fetch.Redact(d.Repository), metadata.Version, d.Version)
	}
	return &subchart{metadata, found.Archive}, nil
}

// saveSubcharts writes the archives, and removes other versions of the same charts.
func (l *locator) saveSubcharts(folder string, subcharts []*subchart) error {
	names, files := map[string]bool{}, map[string]bool{}
	for _, sub := range subcharts {
		if sub == nil {
			continue
		}
		file := archiveName(sub.Metadata)
		if err := fetch.WriteFile(filepath.Join(folder, file), sub.archive); err != nil {
			return err
		}
		names[sub.Name], files[file] = true, true
		fmt.Fprintf(l.stderr, "Saved charts/%s\n", file)
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if files[entry.Name()] || filepath.Ext(path) != ".tgz" {
			continue
		}
		archive, err := fetch.ReadFile(path, chart.MaxArchiveBytes)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if old, err := metadataOf(archive); err == nil && names[old.Name] {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeLock writes the lock file so that `helm dependency build` accepts it.
func writeLock(dir string, c *helmchart.Chart, subcharts []*subchart) error {
	lock := &helmchart.Lock{Generated: time.Now()}
	for i, d := range c.Metadata.Dependencies {
		locked := &helmchart.Dependency{Name: d.Name, Repository: d.Repository, Version: d.Version}
		if subcharts[i] != nil {
			locked.Version = subcharts[i].Version
		}
		lock.Dependencies = append(lock.Dependencies, locked)
	}
	both, err := json.Marshal([][]*helmchart.Dependency{c.Metadata.Dependencies, lock.Dependencies})
	if err != nil {
		return err
	}
	if lock.Digest = digest.Of(both); c.Lock != nil && c.Lock.Digest == lock.Digest {
		return nil
	}
	data, err := yaml.Marshal(lock)
	if err != nil {
		return err
	}
	name := "Chart.lock"
	if c.Metadata.APIVersion == helmchart.APIVersionV1 {
		name = "requirements.lock"
	}
	return fetch.WriteFile(filepath.Join(dir, name), data)
}
