package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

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
