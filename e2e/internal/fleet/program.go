package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Program is a command-line tool, with the arguments and variables that aim it.
// Flotilla and Helm take the same command lines, so one can stand for the other.
type Program struct {
	Path string
	// Args follow those of each call.
	Args []string
	// Env is added to [testbed.Environ].
	Env []string
}

// Output is what a finished program printed, and its exit status.
type Output struct {
	Stdout, Stderr string
	Status         int
}

// CLI returns flotilla as the administrator of the fleet in a directory.
func CLI(ctx context.Context, dir string) (Program, error) {
	path, err := testbed.Build(ctx, "flotilla")
	return Program{Path: path, Env: append(privateHome(dir), "FLOTILLA_CONFIG="+AdminConfig(dir))}, err
}

// Helm returns the Helm binary, aimed straight at the cluster's API server.
func (c *Cluster) Helm() (Program, error) {
	path, err := testbed.Tool("helm")
	return Program{Path: path, Env: append(privateHome(c.dir), "KUBECONFIG="+c.Kubeconfig)}, err
}

// privateHome keeps a program from the user's repositories, logins and caches.
func privateHome(dir string) []string {
	home := filepath.Join(dir, "home")
	return []string{
		"HOME=" + home,
		"XDG_CACHE_HOME=" + filepath.Join(home, "cache"),
		"XDG_CONFIG_HOME=" + filepath.Join(home, "config"),
		"XDG_DATA_HOME=" + filepath.Join(home, "data"),
		"HELM_CACHE_HOME=" + filepath.Join(home, "cache", "helm"),
		"HELM_CONFIG_HOME=" + filepath.Join(home, "config", "helm"),
		"HELM_DATA_HOME=" + filepath.Join(home, "data", "helm"),
	}
}

// With returns the program with more standing arguments.
func (p Program) With(args ...string) Program {
	p.Args = slices.Concat(p.Args, args)
	return p
}

// WithEnv returns the program with more variables, each as NAME=VALUE.
func (p Program) WithEnv(env ...string) Program {
	p.Env = slices.Concat(p.Env, env)
	return p
}

// Command returns a call that is not yet started, for a caller that wants to
// signal it or see its output live.
func (p Program) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, slices.Concat(args, p.Args)...)
	cmd.Env = append(testbed.Environ(), p.Env...)
	return cmd
}

// Run calls the program. Any status but 0 is an error, which quotes the call
// and its standard error.
func (p Program) Run(ctx context.Context, args ...string) (Output, error) {
	var stdout, stderr strings.Builder
	cmd := p.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(p.Path), strings.Join(cmd.Args[1:], " "), err, &stderr)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}, err
}

// JSON calls the program with -o json, and decodes all of its standard output
// as one value.
func (p Program) JSON(ctx context.Context, into any, args ...string) error {
	out, err := p.With("-o", "json").Run(ctx, args...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(out.Stdout), into); err != nil {
		return fmt.Errorf("output of %s: %w\n%.2000s", strings.Join(args, " "), err, out.Stdout)
	}
	return nil
}
