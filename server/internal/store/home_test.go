package store

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/internal/testbed/objectstore"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store/objects"
)

// swiftPrefixes starts swifttest, and returns what names a prefix in it.
func swiftPrefixes(t *testing.T) func(prefix string) objects.Config {
	server := must(objectstore.Start(t.Context(), objects.Swift))
	t.Cleanup(server.Stop)
	return func(prefix string) objects.Config {
		config, flags := objects.Config{Dial: objectstore.DialLoopback}, pflag.NewFlagSet("", pflag.ContinueOnError)
		config.AddFlags(flags, "")
		check(t, flags.Parse(server.Args("--blob-prefix="+prefix)))
		return config
	}
}

func TestStoreAndPrefixBelongTogether(t *testing.T) {
	ctx, at, dir, data := t.Context(), swiftPrefixes(t), t.TempDir(), noise(1, 1<<16)
	store := func(name string, place objects.Config) Config {
		return Config{DataDir: filepath.Join(dir, name), Objects: place}
	}
	for _, config := range []Config{store("a", at("a")), store("b", at("a/b")), store("inline", objects.Config{})} {
		s := must(Open(ctx, config))
		must(s.Blobs().Put(ctx, data))
		check(t, s.Close())
	}
	for want, config := range map[string]Config{
		"keeps its blobs in swift://flotilla/a, not inline": store("a", objects.Config{}),
		"swift://flotilla/typo has no " + ownerKey:          store("a", at("typo")),
		"swift://flotilla/a/b holds the blobs of store":     store("a", at("a/b")),
		"swift://flotilla/a holds the blobs of store":       store("new", at("a")),
		"keeps its blobs inline, not in":                    store("inline", at("free")),
	} {
		_, err := Open(ctx, config)
		wantStorage(t, err, want)
	}
	// No refusal has changed anything, nor bound the new store.
	open(t, store("new", at("free")))
	wantBlob(t, open(t, store("a", at("/a/"))), data)
	if keys := must(must(objects.Open(ctx, at("a"))).Keys(ctx, "", 10)); len(keys) != 1 {
		t.Errorf("the prefix has %q, want one upload", keys)
	}
}

func TestCopiedPrefixServesAndAnotherCopysDoesNot(t *testing.T) {
	ctx, at := t.Context(), swiftPrefixes(t)
	config := Config{DataDir: t.TempDir(), Objects: at("old")}
	s := must(Open(ctx, config))
	must(notes(s).Create(ctx, "used", wrapperspb.String("")))
	marker := string(must(s.content.Get(ctx, ownerKey)))
	check(t, s.Close())

	config.Objects = at("new")
	copied := must(objects.Open(ctx, config.Objects))
	check(t, copied.Put(ctx, ownerKey, []byte(strings.Replace(marker, s.home.owner.Claim, "other", 1))))
	_, err := Open(ctx, config)
	wantStorage(t, err, "another copy of store "+s.ID())
	check(t, copied.Put(ctx, ownerKey, []byte(marker)))
	open(t, config)
}

func TestReplicasAgreeOnTheirFirstStart(t *testing.T) {
	ctx, config := t.Context(), Config{Objects: swiftPrefixes(t)("shared")}
	first := inMemory(t)
	check(t, first.changeHeader(ctx, func(header *storev1.StoreHeader) error {
		header.BlobStore = ""
		return nil
	}))
	var group errgroup.Group
	for range 8 {
		group.Go(func() error { return (&Store{records: first.records}).bindContent(ctx, config) })
	}
	check(t, group.Wait())
}

func TestNothingIsCollectedFromAPrefixThatAnotherStoreTook(t *testing.T) {
	ctx := t.Context()
	s := open(t, Config{Driver: Memory, Objects: swiftPrefixes(t)("contested")})
	theirs := newContentKey("theirs", time.Now().Add(-2*abandonedAfter))
	check(t, s.content.Put(ctx, theirs, []byte("x")))
	check(t, s.content.Put(ctx, ownerKey, []byte(`{"store": "rival"}`)))
	_, err := s.blobs.Collect(ctx, unreferenced, grace)
	wantStorage(t, err, `holds the blobs of store "rival"`)
	must(s.content.Get(ctx, theirs))

	check(t, s.home.claim(ctx))
	must(s.blobs.Collect(ctx, unreferenced, grace))
	if keys := must(s.content.Keys(ctx, "", 10)); len(keys) != 0 {
		t.Errorf("the orphan %q is left", keys)
	}
}

func TestDigestAlgorithmCanChange(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	old, reused, added := noise(1, 100), noise(2, 1<<16), noise(3, 100)
	for _, run := range []struct {
		algorithm string
		put       [][]byte
	}{{"sha256", [][]byte{old, reused}}, {"sha512", [][]byte{reused, added}}} {
		s := must(Open(ctx, Config{DataDir: dir, DigestAlgo: run.algorithm}))
		for _, data := range run.put {
			if got := must(s.Blobs().Put(ctx, data)); got != digest.Of(data) {
				t.Errorf("under %s a blob is named %s", run.algorithm, got)
			}
		}
		wantBlob(t, s, old)
		check(t, s.Close())
	}

	s := open(t, Config{DataDir: dir})
	for _, data := range [][]byte{reused, added} {
		wantBlob(t, s, data)
		must(s.blobs.table.Update(ctx, s.sealer.name(digest.Of(data)), func(record *storev1.BlobRecord) error {
			if record.GetChecksum() != digest.SHA512.Of(data) {
				t.Errorf("the checksum is %q", record.GetChecksum())
			}
			record.Checksum = digest.SHA512.Of(old)
			return nil
		}))
		_, err := s.Blobs().Put(ctx, data)
		wantStorage(t, err, "other content has the same name")
		_, err = s.Blobs().Get(ctx, digest.Of(data))
		wantStorage(t, err, "has another digest")
	}
}
