package image

import (
	"archive/tar"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stub returns the headers of a program, which is all that the builder reads.
func stub(machine elf.Machine, segment elf.ProgType) []byte {
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: 2, Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	return must(binary.Append(must(binary.Append(nil, binary.LittleEndian, header)), binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
}

func newBuild(t *testing.T) build {
	b := build{dist: t.TempDir(), registry: "localhost", version: "v1.2.3+4", revision: "abc", epoch: 1700000000}
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		check(t, os.Mkdir(filepath.Join(b.dist, "linux-"+arch), 0o755))
		for _, program := range []string{"flotilla-server", "flotilla-agent"} {
			check(t, os.WriteFile(filepath.Join(b.dist, "linux-"+arch, program), append(stub(machine, elf.PT_LOAD), program+arch...), 0o600))
		}
	}
	return b
}

func TestPushedImagesHoldWhatAPodNeeds(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	b := newBuild(t)
	b.registry, b.push = server.Listener.Addr().String()+"/team", true
	check(t, b.run(t.Context(), io.Discard))

	for _, program := range []string{"flotilla-server", "flotilla-agent"} {
		tag := must(name.NewTag(b.registry + "/" + program + ":v1.2.3_4"))
		saved := must(layout.ImageIndexFromPath(filepath.Join(b.dist, "images", program)))
		check(t, validate.Index(saved))
		if got, want := must(remote.Head(tag)).Digest, must(saved.IndexManifest()).Manifests[0].Digest; got != want {
			t.Errorf("%s was pushed and %s saved", got, want)
		}
		for _, arch := range []string{"amd64", "arm64"} {
			image := must(remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
			config := must(image.ConfigFile()).Config
			if !slices.Equal(config.Entrypoint, []string{"/" + program}) || config.User != "65532:65532" || config.Labels["org.opencontainers.image.version"] != b.version {
				t.Errorf("%s has %+v", program, config)
			}
			modes, contents := extract(image)
			if !strings.HasSuffix(contents[program], program+arch) || modes[program] != 0o755 || modes["tmp"] != 0o1777 {
				t.Errorf("%s for %s has the wrong program, or the wrong modes in %v", program, arch, modes)
			}
			if modes[home]&0o005 != 0o005 {
				t.Errorf("a user that the platform assigns can't enter the home folder, of mode %o", modes[home])
			}
			if !x509.NewCertPool().AppendCertsFromPEM([]byte(contents["etc/ssl/certs/ca-certificates.crt"])) {
				t.Error("there are no certificate authorities")
			}
		}
	}
}

func extract(image v1.Image) (modes map[string]int64, contents map[string]string) {
	modes, contents = map[string]int64{}, map[string]string{}
	files := mutate.Extract(image)
	defer files.Close()
	archive := tar.NewReader(files)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		path := filepath.Clean(header.Name)
		modes[path], contents[path] = header.Mode, string(must(io.ReadAll(archive)))
	}
	return modes, contents
}

func TestSameInputsGiveSameDigest(t *testing.T) {
	first, second := must(newBuild(t).index("flotilla-agent")), must(newBuild(t).index("flotilla-agent"))
	if must(first.Digest()) != must(second.Digest()) {
		t.Error("two builds differ")
	}
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	for want, program := range map[string][]byte{
		"not a Linux program": []byte("#!/bin/sh\n"),
		"not for arm64":       stub(elf.EM_X86_64, elf.PT_LOAD),
		"CGO_ENABLED=0":       stub(elf.EM_AARCH64, elf.PT_INTERP),
	} {
		b := newBuild(t)
		check(t, os.WriteFile(filepath.Join(b.dist, "linux-arm64", "flotilla-server"), program, 0o600))
		if err := b.run(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := (build{registry: "team", push: true, version: "v1"}).tag("flotilla-agent"); err == nil {
		t.Error("a push to a name without a host is accepted")
	}
}
