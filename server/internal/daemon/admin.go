package daemon

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/pkg/client"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

const adminHeader = "# The administrator's config for flotilla. Keep it secret.\n" +
	"# The server rewrites it when its address changes; edit a copy.\n" +
	"# Under --tls-verify, add client-cert and client-key to the copy.\n"

// ensureAdminConfig makes the file at path a working config for the server that
// config names. A token there that is still valid is kept.
func ensureAdminConfig(ctx context.Context, path string, config client.Config, tokens *auth.Tokens) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var existing client.Config
	_ = yaml.Unmarshal(text, &existing) // A damaged file is replaced like a missing one.

	config.Token = existing.Token
	if _, err = tokens.Verify(ctx, config.Token); problem.Is(err, problem.Unauthenticated) {
		config.Token, err = tokens.Create(ctx, "admin", storev1.Role_ROLE_ADMIN)
	}
	if err != nil || config == existing {
		return err
	}
	if text, err = yaml.Marshal(config); err != nil {
		return err
	}
	// Whoever waits for the file must never see half of it.
	if err := os.WriteFile(path+".new", append([]byte(adminHeader), text...), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
