package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/api"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

func (d *daemon) serveIdentity(builtin *tls.Config) {
	flotillav1.RegisterTokenServiceServer(d.grpc, &api.Tokens{Tokens: d.users.Tokens})
	flotillav1.RegisterIdentityServiceServer(d.grpc, &api.Identity{
		Certificates: func() ([]*flotillav1.Certificate, error) { return d.users.Certificates(builtin) },
	})
}

// retireAdminToken revokes the token that the admin.yaml at path held before
// its present one. Only a note beside the file says which that was: any other
// token may be in use as another replica's.
func retireAdminToken(ctx context.Context, path string, tokens *auth.Tokens) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var config client.Config
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	present, err := tokens.Verify(ctx, config.Token)
	if err != nil {
		return err
	}
	note := filepath.Join(filepath.Dir(path), "admin.id")
	before, err := os.ReadFile(note)
	switch {
	case string(before) == present.GetId():
		return nil
	case err == nil:
		if _, err := tokens.Revoke(ctx, string(before)); err != nil && !problem.Is(err, problem.NotFound) {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return os.WriteFile(note, []byte(present.GetId()), 0o600)
}
