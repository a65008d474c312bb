package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Broker is one nats-server of a cluster that has the account in deploy/nats.
type Broker struct {
	*Daemon
	URL string
}

// NATSPassword returns the password of one of that account's users.
func NATSPassword(user string) string { return "password-of-" + user }

// NATSLogin returns the flags with which a daemon gets in as one of them.
func NATSLogin(user string) []string {
	return []string{"--nats-user", user, "--nats-password", NATSPassword(user)}
}

// startBrokers returns those that it has started even if it fails, to be killed.
func startBrokers(ctx context.Context, dir string, count int) (brokers []*Broker, err error) {
	binary, err := testbed.BuildNATS(ctx)
	if err != nil {
		return nil, err
	}
	root, err := testbed.Root()
	if err != nil {
		return nil, err
	}
	var routes []string
	for range count {
		routes = append(routes, "nats://"+testbed.FreeAddr())
	}
	// NATS includes only by a relative path.
	if err := os.Symlink(filepath.Join(root, "deploy", "nats", "permissions.conf"), filepath.Join(dir, "permissions.conf")); err != nil {
		return nil, err
	}
	for i, route := range routes {
		name, listen, monitor := fmt.Sprint("nats-", i), testbed.FreeAddr(), testbed.FreeAddr()
		config := filepath.Join(dir, name+".conf")
		text := fmt.Sprintf("server_name: %s\nlisten: %q\nhttp: %q\ninclude permissions.conf\ncluster {name: test, no_advertise: true, listen: %q, routes: [\"%s\"]}\n",
			name, listen, monitor, strings.TrimPrefix(route, "nats://"), strings.Join(routes, `", "`))
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			return brokers, err
		}
		b := &Broker{URL: "nats://" + listen, Daemon: &Daemon{probeAddr: monitor, Command: testbed.Command{
			Path: binary, Args: []string{"--config", config}, Log: filepath.Join(dir, name+".log"),
			Env: []string{"SERVER_PASSWORD=" + NATSPassword("flotilla-server"), "EDGE_1_PASSWORD=" + NATSPassword("edge-1"), "EDGE_2_PASSWORD=" + NATSPassword("edge-2")},
		}}}
		brokers = append(brokers, b)
		if err := b.Launch(); err != nil {
			return brokers, err
		}
	}
	for _, b := range brokers {
		err = errors.Join(err, b.AwaitRoutes(ctx, count-1))
	}
	return brokers, err
}

// AwaitRoutes waits until the server is joined to a number of others.
func (b *Broker) AwaitRoutes(ctx context.Context, others int) error {
	return b.Await(ctx, func(ctx context.Context) error {
		page, err := b.Probe(ctx, "/routez")
		if err != nil {
			return err
		}
		var answer struct {
			Routes []struct {
				Name string `json:"remote_name"`
			}
		}
		names := map[string]bool{}
		err = json.Unmarshal([]byte(page), &answer)
		for _, route := range answer.Routes {
			names[route.Name] = true
		}
		if err == nil && len(names) < others {
			err = fmt.Errorf("it has routes to %v", names)
		}
		return err
	})
}

// Carries reports whether the agent of a cluster is connected to this server.
func (b *Broker) Carries(ctx context.Context, cluster string) bool {
	page, _ := b.Probe(ctx, "/connz")
	return strings.Contains(page, `"flotilla-agent `+cluster+`"`)
}
