package fleet

import (
	"context"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// Server is flotilla-server.
type Server struct {
	*Daemon
	// Addr and NATSAddr are where it listens.
	Addr, NATSAddr string
	DataDir        string
}

// AdminConfig returns the CLI config of the fleet in a directory.
func AdminConfig(dir string) string { return filepath.Join(dir, "server", "admin.yaml") }

// AdminFile returns the CLI config that the server has written.
func (s *Server) AdminFile() string { return filepath.Join(s.DataDir, "admin.yaml") }

// ReadConfig returns what such a file says.
func ReadConfig(path string) (config client.Config, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, &config)
	}
	return config, err
}

// startServer returns the server even if it didn't get ready, to be killed.
func startServer(ctx context.Context, dir string, args []string) (*Server, error) {
	binary, err := testbed.Build(ctx, "flotilla-server")
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: testbed.FreeAddr(), NATSAddr: testbed.FreeAddr(), DataDir: filepath.Dir(AdminConfig(dir))}
	args = append([]string{"--data-dir", s.DataDir, "--listen", s.Addr, "--nats-listen", s.NATSAddr}, args...)
	s.Daemon = newDaemon(binary, filepath.Join(dir, "server.log"), args)
	return s, s.Start(ctx)
}
