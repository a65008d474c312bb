package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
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

// Build returns the path of flotilla, flotilla-server or flotilla-agent, built
// from the checkout as it is now. Under make that is the one in bin/. Otherwise
// Go builds it, or takes about a second to find it current, so keep the path.
func Build(ctx context.Context, program string) (string, error) {
	tree, ok := map[string]string{"flotilla": "cli", "flotilla-server": "server", "flotilla-agent": "agent"}[program]
	if !ok {
		return "", fmt.Errorf("%q is not one of Flotilla's programs", program)
	}
	if dir := os.Getenv("TESTBED_BIN"); dir != "" {
		return filepath.Join(dir, program), nil
	}
	return link(ctx, program, "./"+tree+"/cmd/"+program)
}

// BuildNATS returns the path of nats-server, at the version that the server
// embeds. So it only needs linking.
func BuildNATS(ctx context.Context) (string, error) {
	return link(ctx, "nats-server", "github.com/nats-io/nats-server/v2")
}

// BuildSimulator returns the path of the program that runs simulated agents.
func BuildSimulator(ctx context.Context) (string, error) {
	return link(ctx, "simulator", "./e2e/cmd/simulator")
}

// BuildAs returns the path of flotilla-server or flotilla-agent, stamped as a release would be.
func BuildAs(ctx context.Context, program, version string) (string, error) {
	return link(ctx, program+"-"+version, "./"+strings.TrimPrefix(program, "flotilla-")+"/cmd/"+program,
		"-X", "github.com/flotilla-sh/flotilla/internal/version.stamp="+version)
}

func link(ctx context.Context, program, source string, flags ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "dev", program)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}

	// Test packages run side by side: one links, the others then find it done.
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}

	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags", strings.Join(append([]string{"-s -w"}, flags...), " "), "-o", path, source)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", program, err, out)
	}
	return path, nil
}
