// Package plugin runs the user's installed Helm plugins: post-renderers, and
// downloaders for schemes such as s3:// or secrets://.
package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ErrNotFound says that no installed plugin is the one asked for.
var ErrNotFound = errors.New("no such plugin")

// Set is the installed plugins.
type Set struct {
	// Dirs hold a folder for each plugin.
	Dirs []string
	// Env is added to the environment of each.
	Env map[string]string
}

// descriptor is a plugin.yaml.
type descriptor struct {
	dir string

	Name, Type, Runtime string
	RuntimeConfig       struct {
		PlatformCommand  []platformCommand `yaml:"platformCommand"`
		ProtocolCommands []downloader      `yaml:"protocolCommands"`
	} `yaml:"runtimeConfig"`
	// Downloaders is Helm 3's form of ProtocolCommands.
	Downloaders []downloader
}

type downloader struct {
	Protocols       []string
	Command         string
	PlatformCommand []platformCommand `yaml:"platformCommand"`
}

type platformCommand struct {
	OS, Arch, Command string
	Args              []string
}

// PostRenderer returns the command of the post-renderer with that name.
func (s Set) PostRenderer(ctx context.Context, name string, args []string) (*exec.Cmd, error) {
	for _, d := range s.installed() {
		if d.Name != name || d.Type != "postrenderer/v1" {
			continue
		}
		if d.Runtime != "subprocess" {
			return nil, fmt.Errorf("the plugin's runtime is %q, and only subprocess plugins can be run", d.Runtime)
		}
		words, err := forThisPlatform(d.RuntimeConfig.PlatformCommand)
		if err != nil {
			return nil, err
		}
		env := s.environment(d)
		for i, word := range words {
			words[i] = env.expand(word)
		}
		return env.command(ctx, slices.Concat(words, args)), nil
	}
	return nil, ErrNotFound
}

// Downloader returns the command that downloads URLs of that scheme.
func (s Set) Downloader(ctx context.Context, scheme string, args []string) (*exec.Cmd, error) {
	for _, d := range s.installed() {
		for _, offer := range slices.Concat(d.RuntimeConfig.ProtocolCommands, d.Downloaders) {
			if !slices.Contains(offer.Protocols, scheme) {
				continue
			}
			words, err := forThisPlatform(append(offer.PlatformCommand, platformCommand{Command: offer.Command}))
			if err != nil {
				return nil, fmt.Errorf("plugin %s: %w", d.Name, err)
			}
			env := s.environment(d)
			if words[0] = env.expand(words[0]); !filepath.IsAbs(words[0]) {
				words[0] = filepath.Join(d.dir, words[0])
			}
			return env.command(ctx, slices.Concat(words, args)), nil
		}
	}
	return nil, ErrNotFound
}

// installed passes over what it cannot read: one broken plugin must not stop the others.
func (s Set) installed() []descriptor {
	var all []descriptor
	for _, dir := range s.Dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			d := descriptor{dir: filepath.Join(dir, entry.Name())}
			if data, err := os.ReadFile(filepath.Join(d.dir, "plugin.yaml")); err == nil && yaml.Unmarshal(data, &d) == nil {
				all = append(all, d)
			}
		}
	}
	return all
}

// forThisPlatform returns the words of the most specific command that applies.
func forThisPlatform(commands []platformCommand) ([]string, error) {
	for _, platform := range [][2]string{{runtime.GOOS, runtime.GOARCH}, {runtime.GOOS, ""}, {"", ""}} {
		for _, c := range commands {
			if words := strings.Fields(c.Command); len(words) > 0 && strings.EqualFold(c.OS, platform[0]) && strings.EqualFold(c.Arch, platform[1]) {
				return append(words, c.Args...), nil
			}
		}
	}
	return nil, fmt.Errorf("its plugin.yaml has no command for %s/%s", runtime.GOOS, runtime.GOARCH)
}

// environment is what a plugin gets on top of the process's own variables.
type environment map[string]string

func (s Set) environment(d descriptor) environment {
	env := environment{"HELM_PLUGIN_NAME": d.Name, "HELM_PLUGIN_DIR": d.dir}
	maps.Copy(env, s.Env)
	return env
}

func (e environment) expand(word string) string {
	return os.Expand(word, func(name string) string { return cmp.Or(e[name], os.Getenv(name)) })
}

func (e environment) command(ctx context.Context, words []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = os.Environ()
	for name, value := range e {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}
