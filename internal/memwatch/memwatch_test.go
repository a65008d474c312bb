package memwatch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
)

// The cgroups of these tests are simulated: files as the kernel writes them.
func simulated(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return root
}

func mib(n int) string { return fmt.Sprint(n << 20) }

func TestRun(t *testing.T) {
	const v2, v1 = "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, test := range map[string]struct {
		files map[string]string
		// usage holds 89 MiB, and then 91 MiB, besides 400 MiB of cached files.
		usage string
	}{
		"version 2 in a container": {map[string]string{
			"proc/self/cgroup": "0::/",
			v2 + "memory.max":  mib(100),
			v2 + "memory.stat": "anon 1\nactive_file " + mib(100) + "\ninactive_file " + mib(300),
		}, v2 + "memory.current"},
		"version 2 with the limit on a parent": {map[string]string{
			"proc/self/cgroup":        "0::/pod/app",
			v2 + "pod/app/memory.max": "max",
			v2 + "pod/memory.max":     mib(100),
			v2 + "pod/memory.stat":    "inactive_file " + mib(400),
		}, v2 + "pod/memory.current"},
		"version 1 under the host's path": {map[string]string{
			"proc/self/cgroup":           "5:cpu,cpuacct:/kubepods/app\n4:memory:/kubepods/app\n0::/",
			v1 + "memory.limit_in_bytes": mib(100),
			v1 + "memory.stat":           "inactive_file 4096\ntotal_inactive_file " + mib(400),
		}, v1 + "memory.usage_in_bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run := func(used int) error {
					test.files[test.usage] = mib(400 + used)
					watch, err := open(simulated(test.files), Options{Percent: 90, Interval: time.Second})
					if err != nil {
						t.Fatal(err)
					}
					ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
					defer cancel()
					return watch.Run(ctx)
				}
				if err := run(89); err != nil {
					t.Errorf("below the threshold: %v", err)
				}
				if err := run(91); !errors.Is(err, ErrNearLimit) || !strings.Contains(err.Error(), "91 MiB of the limit of 100 MiB") {
					t.Errorf("above the threshold: %v", err)
				}
			})
		})
	}
}

func TestOffByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var options Options
		options.AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
		watch, err := open(simulated(nil), options)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := watch.Run(ctx); err != nil || ctx.Err() == nil {
			t.Errorf("Run returned %v, with its context at %v", err, ctx.Err())
		}
	})
}

func TestRefusals(t *testing.T) {
	unlimited := map[string]string{"proc/self/cgroup": "4:memory:/", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712"}
	for want, test := range map[string]struct {
		options Options
		files   map[string]string
	}{
		"from 1 to 99":    {Options{100, time.Second}, nil},
		"positive":        {Options{90, 0}, nil},
		"needs Linux":     {Options{90, time.Second}, nil},
		"no memory limit": {Options{90, time.Second}, unlimited},
	} {
		if _, err := open(simulated(test.files), test.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
