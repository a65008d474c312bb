package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "tools", "tools.mk")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a Flotilla checkout")
}

// Tool returns the path of etcd, kube-apiserver, kube-controller-manager,
// kube-scheduler, kwok or helm, at the version that tools/kube/go.mod pins, or of
// an object store that tools/objects.mk pins.
// A weed in WEED or on PATH comes first, as only micromamba can fetch that one.
func Tool(name string) (string, error) {
	if name == "weed" {
		if path, err := exec.LookPath(cmp.Or(os.Getenv("WEED"), name)); err == nil || os.Getenv("WEED") != "" {
			return path, err
		}
	}
	version, err := toolVersion(name)
	if err != nil {
		return "", err
	}
	dir := os.Getenv("TESTBED_TOOLS")
	if dir == "" {
		// Not os.UserCacheDir, which differs from the Makefile's choice on macOS.
		cache := os.Getenv("XDG_CACHE_HOME")
		if cache == "" {
			cache = filepath.Join(os.Getenv("HOME"), ".cache")
		}
		dir = filepath.Join(cache, "flotilla", "tools")
	}
	path := filepath.Join(dir, name+"-"+version, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s %s is missing, run make tools: %w", name, version, err)
	}
	return path, nil
}

func toolVersion(name string) (string, error) {
	const kube, objects = "tools/kube/go.mod", "tools/objects.mk"
	pin, ok := map[string]struct{ file, key string }{
		"etcd":                    {kube, "go.etcd.io/etcd/server/v3"},
		"helm":                    {kube, "helm.sh/helm/v4"},
		"kube-apiserver":          {kube, "k8s.io/kubernetes"},
		"kube-controller-manager": {kube, "k8s.io/kubernetes"},
		"kube-scheduler":          {kube, "k8s.io/kubernetes"},
		"kwok":                    {kube, "sigs.k8s.io/kwok"},
		"weed":                    {objects, "SEAWEEDFS_VERSION"},
		"fake-gcs-server":         {objects, "FAKE_GCS_SERVER_VERSION"},
		"azurite-blob":            {objects, "AZURITE_VERSION"},
	}[name]
	if !ok {
		return "", fmt.Errorf("%q is not a tool of the test bed", name)
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	pins, err := os.ReadFile(filepath.Join(root, pin.file))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(pins)) {
		if fields := strings.Fields(strings.Replace(line, ":=", "", 1)); len(fields) > 1 && fields[0] == pin.key {
			return fields[1], nil
		}
	}
	return "", fmt.Errorf("%s does not pin %s", pin.file, pin.key)
}
