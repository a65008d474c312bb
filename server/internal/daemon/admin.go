package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/internal/kubeconfig"
	"github.com/flotilla-sh/flotilla/pkg/client"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

const adminHeader = "# The administrator's config for flotilla. Keep it secret.\n" +
	"# The server rewrites it when its address changes; edit a copy.\n" +
	"# Under --tls-verify, add client-cert and client-key to the copy.\n"

// renewAdminConfig returns the text of a working config for the server that
// config names, or nil if old is one. A token there that is still valid is
// kept; otherwise the new one is returned too.
func renewAdminConfig(ctx context.Context, old []byte, config client.Config, tokens *auth.Tokens) (text []byte, newToken string, err error) {
	var existing client.Config
	_ = yaml.Unmarshal(old, &existing) // A damaged config is replaced like a missing one.

	config.Token = existing.Token
	if _, err = tokens.Verify(ctx, config.Token); problem.Is(err, problem.Unauthenticated) {
		newToken, err = tokens.Create(ctx, confine.Founder, storev1.Role_ROLE_ADMIN)
		config.Token = newToken
	}
	if err != nil || config == existing {
		return nil, "", err
	}
	text, err = yaml.Marshal(config)
	return append([]byte(adminHeader), text...), newToken, err
}

// ensureAdminConfig makes the file at path a working config.
func ensureAdminConfig(ctx context.Context, path string, config client.Config, tokens *auth.Tokens) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text, _, err = renewAdminConfig(ctx, text, config, tokens); err != nil || text == nil {
		return err
	}
	// Whoever waits for the file must never see half of it.
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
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

// ensureAdminSecret is ensureAdminConfig for a Secret, which replicas share.
func ensureAdminSecret(ctx context.Context, secrets corev1client.SecretInterface, name string, config client.Config, tokens *auth.Tokens) error {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, lostRace, func() error {
		secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}
		} else if err != nil {
			return err
		}
		text, newToken, err := renewAdminConfig(ctx, secret.Data[bundled.AdminKey], config, tokens)
		if err != nil || text == nil {
			return err
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		if secret.Data[bundled.AdminKey] = text; secret.ResourceVersion == "" {
			_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		} else {
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		if err != nil && newToken != "" {
			// Otherwise each failed start would leave one more administrator's token.
			if unused, err := tokens.Verify(ctx, newToken); err == nil {
				_, _ = tokens.Revoke(ctx, unused.GetId())
			}
		}
		return err
	})
}

// publishAdminConfig puts the administrator's config where the settings say.
func (d *daemon) publishAdminConfig(ctx context.Context) error {
	config, tokens := client.Config{Server: d.ports.grpcAddress, CACert: d.authority.PEM()}, d.users.Tokens
	if d.settings.AdminSecret == "" {
		if err := ensureAdminConfig(ctx, d.adminPath(), config, tokens); err != nil {
			return fmt.Errorf("writing the administrator's config: %w", err)
		}
		if err := retireAdminToken(ctx, d.adminPath(), tokens); err != nil {
			return fmt.Errorf("revoking the administrator's earlier token: %w", err)
		}
		return nil
	}
	cluster, err := kubeconfig.Load(d.settings.Store.Kubeconfig)
	if err != nil {
		return fmt.Errorf("--admin-secret: %w", err)
	}
	core, err := corev1client.NewForConfig(cluster)
	if err == nil {
		err = ensureAdminSecret(ctx, core.Secrets(d.settings.Store.OwnNamespace()), d.settings.AdminSecret, config, tokens)
	}
	if err != nil {
		return fmt.Errorf("writing the administrator's config to %s: %w", d.adminPlace(), err)
	}
	return nil
}

func (d *daemon) adminPath() string { return filepath.Join(d.settings.Store.DataDir, "admin.yaml") }

// adminPlace tells a user where the administrator's config is.
func (d *daemon) adminPlace() string {
	if d.settings.AdminSecret == "" {
		return d.adminPath()
	}
	return "Secret " + d.settings.Store.OwnNamespace() + "/" + d.settings.AdminSecret
}
