package objects

import (
	"context"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// openTimeout is how long a start waits for an object store that doesn't answer.
const openTimeout = 15 * time.Second

// Open connects to an object store, and lists the prefix to prove the credential
// and the container. It writes nothing.
func Open(ctx context.Context, config Config) (*Bucket, error) {
	config = config.completed(os.Getenv)
	if err := config.Check(); err != nil {
		return nil, err
	}
	transport := newTransport(config)
	backend, err := connect(ctx, config, &http.Client{Transport: transport})
	if err != nil {
		return nil, err
	}
	b := &Bucket{config: config, backend: backend, transport: transport}
	err = b.call(ctx, min(config.Timeout, openTimeout), func(ctx context.Context) error {
		_, _, err := backend.list(ctx, config.folder(), "", 1)
		return err
	})
	if err != nil {
		b.Close()
		return nil, problem.New(problem.Storage, "cannot open the blob store %w", err)
	}
	return b, nil
}

func connect(ctx context.Context, config Config, client *http.Client) (backend, error) {
	// The libraries keep their context, to renew tokens long after the start.
	ctx = context.WithoutCancel(ctx)
	switch config.Provider {
	case S3:
		return connectS3(ctx, config, client)
	case GCS:
		return connectGCS(ctx, config, client)
	case Azure:
		return connectAzure(ctx, config, client)
	case Swift:
		return connectSwift(config, client)
	}
	return nil, problem.New(problem.Invalid, "%s is not an object store", config)
}

// newTransport gives up on a silent server in time for another attempt.
func newTransport(config Config) *http.Transport {
	const connectTimeout = 5 * time.Second
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:   2 * connectTimeout,
		ResponseHeaderTimeout: config.Timeout / 3,
		ExpectContinueTimeout: time.Second,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   32,
	}
	if config.Dial != nil {
		transport.Proxy, transport.DialContext = nil, config.Dial
	}
	return transport
}
