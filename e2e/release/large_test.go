package release_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestManifestOf20MB(t *testing.T) {
	t.Parallel()
	// Random, so that compression can't bring it under a carrier's message limit.
	random, files, values := rand.NewChaCha8([32]byte{}), fleettest.Files{}, map[string]string{}
	for i := range 30 {
		name, raw := fmt.Sprint("part-", i), make([]byte, 525_000)
		_, _ = random.Read(raw)
		values[name] = base64.StdEncoding.EncodeToString(raw)
		files["files/"+name] = values[name]
		files["templates/"+name+".yaml"] = fleettest.ConfigMap(name, `{{ .Files.Get "files/`+name+`" | quote }}`)
	}
	chart := fleettest.Chart(t, files)

	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		s.Flotilla.OK("install", "large", chart)
		if size := len(s.Flotilla.OK("get", "manifest", "large")); size < 20<<20 {
			t.Errorf("the manifest has only %d bytes", size)
		}
		for name, want := range values {
			if s.ConfigMap(name)["value"] != want {
				t.Errorf("%s did not arrive intact", name)
			}
		}
		s.Flotilla.OK("uninstall", "large")
	}, fleet.GRPC, fleet.NATS)
}
