package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/config"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/internal/settings"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const defaultPort = "44134"

func (a *app) login() *cobra.Command {
	var method loginMethod
	cmd := &cobra.Command{
		Use:   "login [SERVER]",
		Short: "Log in to a server, and make its context the current one",
		Long: `Log in to a server through an OpenID Connect issuer, or with a token, and make its
context the current one. The context keeps the server and the issuer, so the next
login needs no arguments. The ID token is renewed for as long as the issuer allows.`,
		Example: `  flotilla login flotilla.example.com --oidc-issuer https://id.example.com --oidc-client-id flotilla
  flotilla login --device
  flotilla login flotilla.example.com:44134 --ca-cert ca.pem --context prod --token-stdin`,
		Args:              arguments(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		Annotations:       map[string]string{writesConfig: "true"},
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			if err := a.aimLogin(cmd, args); err != nil {
				return err
			}
			return cmd.Root().PersistentPreRunE(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.logIn(cmd, &method) },
	}
	method.add(cmd.Flags())
	return cmd
}

// aimLogin chooses the context for a server that is named, before the current
// context's settings can apply to it.
func (a *app) aimLogin(cmd *cobra.Command, args []string) error {
	server := cmp.Or(strings.Join(args, ""), a.config.Server, os.Getenv(settings.Variable("server")))
	if server == "" {
		return nil
	}
	server = strings.TrimSuffix(strings.TrimPrefix(server, "https://"), "/")
	if _, _, err := net.SplitHostPort(server); err != nil {
		server = net.JoinHostPort(strings.Trim(server, "[]"), defaultPort)
	}
	if err := cmp.Or(jointoken.CheckAddress(server), a.loadConfig(cmd), cmd.Flags().Set("server", server)); err != nil {
		return err
	}
	if cmd.Flags().Changed("context") || os.Getenv(settings.Variable("context")) != "" {
		return nil
	}
	name := strings.TrimLeft(strings.NewReplacer("[", "", "]", "").Replace(server), ":")
	if host, _, _ := net.SplitHostPort(name); host != "" && !a.file.Has(host) {
		name = host
	}
	return cmd.Flags().Set("context", cmp.Or(a.file.For(server), name))
}

func (a *app) logIn(cmd *cobra.Command, method *loginMethod) error {
	ctx, name, server := cmd.Context(), a.context, a.config.Server
	switch own := a.file.Values(name).Text("server"); {
	case server == "":
		return errors.New("name the server to log in to: flotilla login HOST:PORT")
	case own != "" && own != server:
		return fmt.Errorf("context %s is for %s: choose another name with --context", name, own)
	case a.typed["token"] || a.typed["token-file"]:
		return errors.New("to log in with a token, use --token-stdin")
	case !a.file.Has(name) && config.CheckName(name) != nil:
		return config.CheckName(name)
	}
	connection, err := a.withPEM(a.config)
	if err != nil {
		return err
	}
	// A wrong address or authority should show before the user has typed a password.
	probe := connection
	probe.TokenSource = noCall{}
	if _, err := a.whoIs(ctx, probe, ""); !problem.Is(err, problem.Unauthenticated) {
		return err
	}
	session, err := a.newSession(ctx, method)
	if err != nil {
		return err
	}
	who, err := a.whoIs(ctx, connection, session.Token)
	if err != nil {
		return err
	}

	values := contextValues(cmd.Flags(), func(flag string) bool {
		given := slices.Contains(config.ConnectionKeys(), flag) && os.Getenv(settings.Variable(flag)) != ""
		return !strings.HasPrefix(flag, "token") && (given || a.typed[flag])
	})
	if err := a.editConfig(ctx, func(e *config.Editor) error { return errors.Join(e.Set(name, values), e.Use(name)) }); err != nil {
		return err
	}
	if err := a.loginStore(name, server).Save(ctx, session); err != nil {
		return err
	}
	if a.givenToken() {
		a.warn("FLOTILLA_TOKEN or FLOTILLA_TOKEN_FILE is set, and takes the place of this login")
	}
	if session.Issuer != nil && session.RefreshToken == "" {
		a.warn("the issuer gave no refresh token, so the login ends with this ID token: allow the scope offline_access")
	}
	return a.printer().Caller(name, server, who)
}

// noCall stops a call once the handshake is over, so that the server has no
// refusal to put in its audit log.
type noCall struct{}

func (noCall) Token(context.Context) (string, error) { return "", errors.New("not logged in yet") }

func (a *app) whoIs(ctx context.Context, connection client.Config, token string) (*flotillav1.WhoAmIResponse, error) {
	connection.Token = token
	c, err := a.dial(connection)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Identity().WhoAmI(ctx, &flotillav1.WhoAmIRequest{})
}
