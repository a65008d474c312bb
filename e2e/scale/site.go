package scale

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// site is a cluster, by its number. Sites differ in region and size, which decide
// their values, and the simulator gives them three versions of Kubernetes.
type site int

// variants is the number of sites after which their labels repeat.
const variants = 8

func (s site) name() string { return fmt.Sprintf("edge-%05d", int(s)) }

func (s site) region() string { return []string{"eu", "us", "ap", "sa"}[s/2%4] }

func (s site) large() bool { return s%2 == 1 }

func (s site) labels() map[string]string {
	return map[string]string{"env": "prod", "region": s.region(), "large": fmt.Sprint(s.large())}
}

func (s site) values() map[string]any {
	values := map[string]any{"greeting": "Welcome to the shop in " + s.region()}
	if s.large() {
		values["replicas"] = 6
	}
	return values
}

// release returns the site's nth, of which five share a namespace.
func (s site) release(n int) *flotillav1.ReleaseRef {
	return &flotillav1.ReleaseRef{Cluster: s.name(), Namespace: fmt.Sprint("team-", n/5), Name: fmt.Sprint("shop-", n)}
}

// pack returns the archive of a chart's folder.
func pack(dir string) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if err := files.WriteHeader(&tar.Header{Name: path.Join(filepath.Base(dir), name), Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err = files.Write(data)
		return err
	})
	err = errors.Join(err, files.Close(), zipped.Close())
	return archive.Bytes(), err
}
