package ship_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const module = "github.com/flotilla-sh/flotilla"

// publish commits the working tree to a new repository, whether or not the
// checkout has one, and tags it. Go takes a version's content for fixed, so the
// tag is named after the content.
func publish(t *testing.T) (repository, version string) {
	repository = t.TempDir()
	build(t, nil, "git", "init", "--quiet", "--bare", repository)
	git := func(args ...string) string {
		return build(t, []string{"GIT_DIR=" + repository, "GIT_WORK_TREE=" + checkout},
			append([]string{"git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@localhost"}, args...)...)
	}
	git("add", "--all")
	git("commit", "--quiet", "--message", "The working tree")
	version = "v0.7.0-tree" + git("rev-parse", "--short=12", "HEAD^{tree}")
	git("tag", version)
	return repository, version
}

func TestMakeInstallFromAClone(t *testing.T) {
	repository, version := publish(t)
	clone := t.TempDir()
	build(t, nil, "git", "clone", "--quiet", "file://"+repository, clone)

	prefix := filepath.Join(t.TempDir(), "my tools")
	build(t, nil, "make", "-C", clone, "install", "PREFIX="+prefix)
	fleettest.Check(t, os.RemoveAll(clone))
	wantFiles(t, filepath.Join(prefix, "bin"), programs...)
	doTheMainJob(t, "clone", filepath.Join(prefix, "bin"), version)
}

func TestGoInstall(t *testing.T) {
	repository, version := publish(t)
	proxy, bin := moduleProxy(t, repository, version), t.TempDir()

	// In any other module cache every library would compile again.
	cache := build(t, nil, "go", "env", "GOMODCACHE")
	forget := func() {
		downloads, err := filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", version+".*"))
		fleettest.Check(t, err)
		// Go writes the list of versions again when it next downloads one.
		for _, path := range append(downloads, filepath.Join(cache, module+"@"+version), filepath.Join(cache, "cache", "download", module, "@v", "list")) {
			fleettest.Check(t, os.RemoveAll(path))
		}
	}
	t.Cleanup(forget)
	build(t, []string{"GOBIN=" + bin, "GOSUMDB=off", "GONOPROXY=none", "GOPROXY=file://" + proxy + ",file://" + filepath.Join(cache, "cache", "download")},
		"go", "-C", bin, "install", "-modcacherw", "-ldflags", "-s -w", module+"/...@"+version)
	forget()
	wantFiles(t, bin, programs...)
	doTheMainJob(t, "module", bin, version)
}

// moduleProxy lays a version out as a proxy serves it: without the modules within it.
func moduleProxy(t *testing.T, repository, version string) string {
	proxy := t.TempDir()
	dir := filepath.Join(proxy, module, "@v")
	fleettest.Files{"list": version + "\n", version + ".info": fmt.Sprintf(`{"Version": %q}`, version)}.Write(t, dir)
	git := func(args ...string) string {
		return build(t, nil, append([]string{"git", "-C", repository}, args...)...)
	}
	fleettest.Files{version + ".mod": git("show", version+":go.mod") + "\n"}.Write(t, dir)

	archive := []string{"archive", "--output", filepath.Join(dir, version+".zip"), "--prefix", module + "@" + version + "/", version}
	for path := range strings.SplitSeq(git("ls-tree", "-r", "--name-only", version), "\n") {
		if nested, ok := strings.CutSuffix(path, "/go.mod"); ok {
			archive = append(archive, ":(exclude)"+nested)
		}
	}
	git(archive...)
	return proxy
}
