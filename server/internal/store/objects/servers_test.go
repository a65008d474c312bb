package objects

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/testbed/objectstore"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver/drivertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// configure returns the settings of a command line, confined to loopback.
func configure(t *testing.T, args ...string) Config {
	t.Helper()
	config, flags := Config{Dial: objectstore.DialLoopback}, pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags, "")
	check(t, flags.Parse(args))
	return config
}

func open(t *testing.T, args ...string) *Bucket {
	t.Helper()
	bucket, err := Open(t.Context(), configure(t, args...))
	check(t, err)
	t.Cleanup(func() { bucket.Close() })
	return bucket
}

func start(t *testing.T, provider string) *objectstore.Server {
	t.Helper()
	server, err := objectstore.Start(t.Context(), provider)
	check(t, err)
	t.Cleanup(server.Stop)
	return server
}

func newPrefix() string { return "--blob-prefix=tests/" + rand.Text() }

func TestServers(t *testing.T) {
	for _, provider := range objectstore.Providers() {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			server := start(t, provider)
			drivertest.Blobs(t, func(t *testing.T) driver.Blobs { return open(t, server.Args(newPrefix())...) })
			t.Run("walk", func(t *testing.T) { walk(t, server) })
			t.Run("refusals", func(t *testing.T) { refusals(t, server) })
			if provider == Azure {
				t.Run("other credentials", func(t *testing.T) { azureCredentials(t, server) })
			}
			if server.Process != nil {
				t.Run("outage", func(t *testing.T) { outage(t, server) })
			}
		})
	}
}

// walk pages through a prefix among its neighbours, deleting as the collector does.
func walk(t *testing.T, server *objectstore.Server) {
	ctx, prefix := t.Context(), newPrefix()
	bucket := open(t, server.Args(prefix)...)
	for _, neighbour := range []string{prefix + "-2", prefix + "/k03"} {
		check(t, open(t, server.Args(neighbour)...).Put(ctx, "theirs", []byte("x")))
	}
	check(t, bucket.Put(ctx, "k05.TXT", []byte("x")))
	var want, got []string
	for i := range 11 {
		want = append(want, fmt.Sprintf("k%02d-x", i))
		check(t, bucket.Put(ctx, want[i], []byte("x")))
	}
	for after := ""; ; after = got[len(got)-1] {
		keys, err := bucket.Keys(ctx, after, 3)
		check(t, err)
		if got = append(got, keys...); len(keys) < 3 {
			break
		}
		check(t, bucket.Delete(ctx, keys[1]))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the walk found %q, want %q", got, want)
	}
}

func refusals(t *testing.T, server *objectstore.Server) {
	for flag, cause := range map[string]string{
		"--" + server.Secret + "=" + server.Wrong: "the credential is wrong",
		"--blob-container=absent":                 "the container does not exist",
	} {
		_, err := Open(t.Context(), configure(t, server.Args(flag)...))
		t.Log(err)
		wantError(t, err, cause)
		if !problem.Is(err, problem.Storage) || strings.Contains(err.Error(), server.Wrong) {
			t.Errorf("want a storage error without the secret, got %v", err)
		}
	}
}

func azureCredentials(t *testing.T, server *objectstore.Server) {
	account, key, endpoint := server.Flags["azure-account"], server.Flags["azure-key"], server.Flags["blob-endpoint"]
	credential, err := container.NewSharedKeyCredential(account, key)
	check(t, err)
	signed, err := sas.BlobSignatureValues{ContainerName: objectstore.Container, Permissions: "rwdl", ExpiryTime: time.Now().Add(time.Hour)}.SignWithSharedKey(credential)
	check(t, err)
	for _, flags := range [][]string{
		{"--azure-key=", "--azure-sas-token=?" + signed.Encode()},
		{"--azure-key=", "--blob-endpoint=", "--azure-connection-string=AccountName=" + account + ";AccountKey=" + key + ";BlobEndpoint=" + endpoint + ";\n"},
	} {
		check(t, open(t, server.Args(append(flags, newPrefix())...)...).Put(t.Context(), "key", []byte("x")))
	}
}

// outage shows that a dead server is not taken to have lost an object.
func outage(t *testing.T, server *objectstore.Server) {
	bucket := open(t, server.Args(newPrefix())...)
	server.Process.Kill()
	_, err := bucket.Get(t.Context(), "key")
	t.Log(err)
	if wantError(t, err, "it is unavailable", "://flotilla/tests/"); errors.Is(err, driver.ErrNotFound) {
		t.Errorf("an outage passes for a missing object: %v", err)
	}
}
