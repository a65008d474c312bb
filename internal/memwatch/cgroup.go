package memwatch

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// layout is where one version of cgroups keeps its figures.
type layout struct {
	mount, limit, usage string
	// cache is the prefix of the keys of memory.stat that count descendants.
	cache string
}

// cgroup is one level of the process's hierarchy.
type cgroup struct {
	layout layout
	root   fs.FS
	dir    string
}

// limitedCgroups returns the levels that have a limit, such as a container's and
// its Pod's. A container may see its own level at the mount's root, under a path
// that is the host's; walking upwards covers that too.
func limitedCgroups(root fs.FS) ([]cgroup, error) {
	memberships, err := fs.ReadFile(root, "proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var limited []cgroup
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, dir, _ := strings.Cut(rest, ":")
		l := layout{mount: "sys/fs/cgroup", limit: "memory.max", usage: "memory.current"}
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			l = layout{mount: "sys/fs/cgroup/memory", limit: "memory.limit_in_bytes", usage: "memory.usage_in_bytes", cache: "total_"}
		} else if controllers != "" {
			continue
		}
		for dir = path.Join("/", dir); ; dir = path.Dir(dir) {
			c := cgroup{layout: l, root: root, dir: path.Join(l.mount, dir)}
			if _, ok := c.limit(); ok {
				limited = append(limited, c)
			}
			if dir == "/" {
				break
			}
		}
	}
	return limited, nil
}

func (c cgroup) limit() (bytes int64, limited bool) {
	// For no limit, version 2 says "max" and version 1 nearly 1<<63.
	bytes = number(c.read(c.layout.limit))
	return bytes, bytes > 0 && bytes < 1<<62
}

// used leaves out cached files, which the kernel drops before it kills. A busy
// database fills any limit with them.
func (c cgroup) used() int64 {
	used := number(c.read(c.layout.usage))
	for line := range strings.Lines(c.read("memory.stat")) {
		if key, value, _ := strings.Cut(line, " "); key == c.layout.cache+"active_file" || key == c.layout.cache+"inactive_file" {
			used -= number(value)
		}
	}
	return used
}

// read returns "" for a file that can't be read, which is no reason to drain.
func (c cgroup) read(name string) string {
	data, _ := fs.ReadFile(c.root, path.Join(c.dir, name))
	return string(data)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}
