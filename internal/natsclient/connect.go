package natsclient

import (
	"fmt"
	"os"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Connect returns a connection to one of the servers. Files are read for each
// connection, so they may be replaced at any time.
func (s Settings) Connect(options ...nats.Option) (*nats.Conn, error) {
	access, err := s.Options()
	if err != nil {
		return nil, err
	}
	client, err := nats.Connect(strings.Join(s.URLs, ","), append(access, options...)...)
	if err != nil {
		public, _ := Public("", s.URLs)
		return nil, fmt.Errorf("can't join NATS at %s: %w", strings.Join(public, ", "), err)
	}
	return client, nil
}

// Options returns the credentials and the trust that the flags give, or the
// flag whose file is of no use.
func (s Settings) Options() ([]nats.Option, error) {
	// A Secret's value often ends with the newline of the file it was made from.
	options := []nats.Option{nats.UserInfo(s.User, strings.TrimRight(s.Password, "\r\n")), nats.Token(strings.TrimSpace(s.Token))}
	for _, file := range []struct {
		flag, path string
		option     nats.Option
	}{
		{"--nats-creds", s.CredsFile, keyFile(s.CredsFile).asCredentials},
		{"--nats-nkey", s.NKeyFile, keyFile(s.NKeyFile).asNKey},
		{"--nats-tls-ca", s.CAFile, nats.RootCAs(s.CAFile)},
		{"--nats-tls-cert", s.CertFile, nats.ClientCert(s.CertFile, s.KeyFile)},
	} {
		if file.path == "" {
			continue
		}
		_, err := os.Stat(file.path)
		if err == nil {
			err = file.option(&nats.Options{})
		}
		if err != nil {
			return nil, problem.New(problem.Invalid, "%s %s: %w", file.flag, file.path, err)
		}
		options = append(options, file.option)
	}
	return options, nil
}
