package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// nobody is who runs PostgreSQL for root, whom it refuses.
const nobody = 65534

// Postgres is a real PostgreSQL server on loopback, which asks for a password.
// It doesn't sync its writes: they survive Kill, but would not a power cut.
// The methods that end or start it must not be called concurrently.
type Postgres struct {
	// Addr is its HOST:PORT, which a restart keeps.
	Addr string
	// Password is that of the superuser "flotilla".
	Password string

	dir     string
	command Command
	process *Process
}

// StartPostgres returns a new server that is ready for use. Each setting is a
// NAME=VALUE of postgresql.conf. ctx bounds only the start.
func StartPostgres(ctx context.Context, settings ...string) (*Postgres, error) {
	dir, err := os.MkdirTemp("", "flotilla-postgres-")
	if err != nil {
		return nil, err
	}
	p := &Postgres{Addr: FreeAddr(), Password: rand.Text(), dir: dir}
	if err = p.create(ctx, settings); err == nil {
		err = p.Start(ctx)
	}
	if err != nil {
		p.Stop()
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return p, nil
}

func (p *Postgres) create(ctx context.Context, settings []string) error {
	initdb, err := PostgresTool(ctx, "initdb")
	if err != nil {
		return err
	}
	data, password := filepath.Join(p.dir, "data"), filepath.Join(p.dir, "password")
	if err := os.WriteFile(password, []byte(p.Password), 0o600); err != nil {
		return err
	}
	p.command = Command{Path: initdb, Log: filepath.Join(p.dir, "postgres.log"), Args: []string{
		"--pgdata", data, "--username=flotilla", "--pwfile", password, "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync",
	}}
	if os.Geteuid() == 0 {
		p.command.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := errors.Join(os.Chown(p.dir, nobody, nobody), os.Chown(password, nobody, nobody)); err != nil {
			return err
		}
	}
	if p.process, err = p.command.Start(); err != nil {
		return err
	}
	if err := p.process.Wait(ctx); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, p.process.LogTail())
	}
	host, port, _ := net.SplitHostPort(p.Addr)
	p.command.Path, p.command.Args = filepath.Join(filepath.Dir(initdb), "postgres"), []string{"-D", data, "-h", host, "-p", port}
	for _, setting := range append([]string{"unix_socket_directories=", "fsync=off", "shared_buffers=32MB", "max_connections=200"}, settings...) {
		p.command.Args = append(p.command.Args, "-c", setting)
	}
	return nil
}

// NewDatabase creates an empty database and returns its URL.
func (p *Postgres) NewDatabase(ctx context.Context) (string, error) {
	name := "test_" + strings.ToLower(rand.Text())
	return p.url(name), p.exec(ctx, "CREATE DATABASE "+name)
}

// Start undoes Kill or Shutdown, at the same address, and waits until the server is ready.
func (p *Postgres) Start(ctx context.Context) (err error) {
	if p.process, err = p.command.Start(); err != nil {
		return err
	}
	return p.process.Await(ctx, func(ctx context.Context) error { return p.exec(ctx, "SELECT 1") })
}

// PID returns the ID of the process whose children are the backends.
func (p *Postgres) PID() int { return p.process.PID() }

// Kill is a crash: every process quits at once, and the next start recovers from
// the log. It is not kill -9, which would leave the backends running for a while.
func (p *Postgres) Kill() { p.end(syscall.SIGQUIT) }

// Shutdown is an orderly stop that doesn't wait for clients. The data stays.
func (p *Postgres) Shutdown() { p.end(syscall.SIGINT) }

// Stop kills the server and removes its data. It may be called again.
func (p *Postgres) Stop() {
	p.Kill()
	_ = os.RemoveAll(p.dir)
}

func (p *Postgres) end(signal syscall.Signal) {
	if p.process != nil {
		_ = p.process.Signal(signal) // It fails only if the process has ended.
		<-p.process.exited
	}
}

func (p *Postgres) url(database string) string {
	return "postgres://flotilla:" + p.Password + "@" + p.Addr + "/" + database + "?sslmode=disable"
}

func (p *Postgres) exec(ctx context.Context, statement string) error {
	conn, err := pgconn.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statement).Close()
}

// PostgresTool returns the path of one of PostgreSQL's programs, such as pg_dump.
// They are looked for on PATH, through pg_config and in Debian's folder.
func PostgresTool(ctx context.Context, name string) (string, error) {
	candidates := []string{"initdb"}
	if dir, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		candidates = append(candidates, filepath.Join(strings.TrimSpace(string(dir)), "initdb"))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(debian)
	for _, candidate := range append(candidates, debian...) {
		if path, err := exec.LookPath(candidate); err == nil {
			path, err = filepath.EvalSymlinks(path)
			return filepath.Join(filepath.Dir(path), name), err
		}
	}
	return "", errors.New("PostgreSQL is missing: install it (apt-get install postgresql, brew install postgresql, or conda-forge's postgresql) and have its initdb or pg_config on PATH")
}
