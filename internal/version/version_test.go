package version

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionThatGoRecorded(t *testing.T) {
	ours := func(version string) debug.Module { return debug.Module{Path: module, Version: version} }
	theirs := debug.Module{Path: "example.com/operator", Version: "v7.0.0"}
	replaced := ours("v0.3.0")
	replaced.Replace = &debug.Module{Path: "../flotilla"}
	for name, c := range map[string]struct {
		main, dependency debug.Module
		want             string
	}{
		"go install of a tag":    {main: ours("v0.3.1"), want: "v0.3.1"},
		"a commit after a tag":   {main: ours("v0.3.2-0.20260102030405-0123456789ab"), want: "v0.3.2-0.20260102030405-0123456789ab"},
		"a changed checkout":     {main: ours("v0.3.1+dirty"), want: "v0.3.1-dirty"},
		"no tag yet":             {main: ours("v0.0.0-20260102030405-0123456789ab"), want: unreleased},
		"no repository":          {main: ours("(devel)"), want: unreleased},
		"as a library":           {main: theirs, dependency: ours("v0.3.0"), want: "v0.3.0"},
		"replaced by a checkout": {main: theirs, dependency: replaced, want: unreleased},
	} {
		if got := recorded(&debug.BuildInfo{Main: c.main, Deps: []*debug.Module{&c.dependency}}); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
