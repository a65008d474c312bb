// Package bundled names and packs the charts that install Flotilla itself.
package bundled

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/flotilla-sh/flotilla/deploy"
	"github.com/flotilla-sh/flotilla/internal/version"
)

const (
	// Server names the server's chart, its release and its Service.
	Server = "flotilla-server"
	// Agent names the agent's chart, and starts the names of its releases.
	Agent = "flotilla-agent"
	// Namespace is where both go unless another is named.
	Namespace = "flotilla-system"
	// Port is the server's, in its Pod and its Service.
	Port = 44134
	// AdminKey holds admin.yaml in the server's --admin-secret.
	AdminKey = "admin.yaml"

	// longestRelease is Helm's limit, which leaves a cluster's name 38 characters.
	longestRelease = 53
)

var appVersion = regexp.MustCompile(`(?m)^appVersion: .*$`)

// AgentRelease returns the name of the release that is a cluster's agent.
func AgentRelease(cluster string) string {
	name := Agent + "-" + cluster
	if len(name) <= longestRelease {
		return name
	}
	return fmt.Sprintf("%s-%.4x", name[:longestRelease-9], sha256.Sum256([]byte(cluster)))
}

// Archive returns a chart, with this build's version as its appVersion and so
// as its images' default tag.
func Archive(chart string) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	err := fs.WalkDir(deploy.Charts, "charts/"+chart, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := deploy.Charts.ReadFile(path)
		if err != nil {
			return err
		}
		if entry.Name() == "Chart.yaml" {
			data = appVersion.ReplaceAllLiteral(data, fmt.Appendf(nil, "appVersion: %q", version.String()))
		}
		if err := archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "charts/"), Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	})
	err = errors.Join(err, archive.Close(), zipped.Close())
	return packed.Bytes(), err
}
