// Package access_test shows what each role is refused, and what the audit log
// says of it, with the built programs and a real control plane without controllers.
package access_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/pki"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

const (
	denied = "permission denied"
	// secret is the value that must not be seen.
	secret = "hunter2-sesame"
)

var (
	shared *fleet.Fleet
	people = pki.NewAuthority("people")
)

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	dir, err := os.MkdirTemp("", "flotilla-access-")
	trusted := filepath.Join(dir, "people.crt")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.WriteFile(trusted, []byte(people.Cert), 0o600)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return fleettest.Main(m, fleet.Options{
		Paths: []fleet.Path{fleet.GRPC}, ServerArgs: []string{"--tls-client-ca", trusted}, AgentArgs: []string{"--drift-interval", "500ms"},
	}, &shared)
}

// scene is a team's namespace, and another that is none of its business.
type scene struct {
	*testing.T
	*fleettest.Scope
	other *fleettest.Scope
	// root is the administrator, aimed at nothing.
	root fleettest.Tool
}

func newScene(t *testing.T) scene {
	t.Parallel()
	return scene{t, fleettest.NewScope(t, shared, fleet.GRPC), fleettest.NewScope(t, shared, fleet.GRPC), fleettest.NewTool(t, shared.CLI)}
}

// user has a credential. Its tool is aimed at the team's namespace, and bare at nothing.
type user struct {
	fleettest.Tool
	bare   fleettest.Tool
	name   string
	config client.Config
}

func unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }

func (s scene) user(name string, change func(*client.Config)) user {
	u := user{name: name, config: fleettest.Admin(s.T, shared.Server)}
	change(&u.config)
	data, err := yaml.Marshal(u.config)
	fleettest.Check(s.T, err)
	program := shared.CLI.WithEnv("FLOTILLA_CONFIG=" + fleettest.File(s.T, string(data)))
	u.bare, u.Tool = fleettest.NewTool(s.T, program), fleettest.NewTool(s.T, program.With("--cluster", s.Cluster.Name, "-n", s.Namespace))
	return u
}

func (s scene) token(role string, limits ...string) user {
	name := unique(role)
	created := fleettest.JSON[struct{ Token string }](s.root, append([]string{"token", "create", name, "--role", role}, limits...)...)
	return s.user(name, func(c *client.Config) { c.Token = created.Token })
}

// member has a role in the team's namespace only.
func (s scene) member(role string) user {
	return s.token(role, "--cluster", s.Cluster.Name, "-n", s.Namespace)
}

func (s scene) certified(groups ...string) user {
	name := unique("person")
	pair := people.User(name, time.Hour, groups...)
	return s.user("cert:"+name, func(c *client.Config) { c.Token, c.ClientCert, c.ClientKey = "", pair.Cert, pair.Key })
}

func (s scene) dial(u user) *client.Client {
	c, err := client.New(u.config)
	fleettest.Check(s.T, err)
	s.Cleanup(func() { c.Close() })
	return c
}

// chart has the ConfigMap "own", which holds .Values.value, and more templates.
func (s scene) chart(more ...string) string {
	all := append([]string{fleettest.ConfigMap("own", "{{ .Values.value | quote }}")}, more...)
	return fleettest.Chart(s.T, fleettest.Files{
		"values.yaml": "value: plain\n", "templates/all.yaml": strings.Join(all, "\n---\n"), "templates/NOTES.txt": "The value is {{ .Values.value }}.",
	})
}

// role is a cluster-scoped object named after the team, with more metadata.
func (s scene) role(metadata string) string {
	return "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: " + s.Namespace + ", " + metadata + "}\n"
}

func (s scene) hasRole() bool {
	s.Helper()
	_, err := s.Client.RbacV1().ClusterRoles().Get(s.Context(), s.Namespace, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		fleettest.Check(s.T, err)
	}
	return err == nil
}

// refused runs a command that must be denied, and must not show the secret.
func (s scene) refused(tool fleettest.Tool, args ...string) string {
	s.Helper()
	out, _ := tool.Run(s.Context(), args...)
	if out.Status != 1 || !strings.Contains(out.Stderr, denied) {
		s.Errorf("%s: status %d, want a refusal\n%s%s", strings.Join(args, " "), out.Status, out.Stdout, out.Stderr)
	}
	s.lacks(out.Stdout+out.Stderr, secret)
	return out.Stderr
}

func (s scene) lacks(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.Errorf("%q shows in:\n%.3000s", part, text)
		}
	}
}

func (s scene) want(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func id(tool fleettest.Tool, args ...string) string {
	return fleettest.JSON[struct{ ID string }](tool, args...).ID
}

func names(tool fleettest.Tool, args ...string) (all []string) {
	for _, item := range fleettest.JSON[[]struct{ Name string }](tool, args...) {
		all = append(all, item.Name)
	}
	return all
}
