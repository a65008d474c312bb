package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"
)

// profiler serves pprof. Profiles tell much about a process and cost it time, so
// they are kept off the open probe port, and off the network.
type profiler struct {
	enabled bool
	address string
}

func (p *profiler) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&p.enabled, "pprof", false, "serve Go's profiles at /debug/pprof/ on --pprof-listen")
	flags.StringVar(&p.address, "pprof-listen", "127.0.0.1:6060", "loopback HOST:PORT for --pprof")
}

// start returns the function that stops the server.
func (p *profiler) start(ctx context.Context, log hclog.Logger) (stop func(), err error) {
	if !p.enabled {
		return func() {}, nil
	}
	host, _, err := net.SplitHostPort(p.address)
	if err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("--pprof-listen %q must be a loopback HOST:PORT, as profiles are served to anyone: reach it by kubectl port-forward or ssh", p.address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.address)
	if err != nil {
		return nil, fmt.Errorf("--pprof-listen: %w", err)
	}
	// Not /debug/pprof/cmdline: the command line can hold a join token or a password.
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("serving profiles failed", "error", err)
		}
	})
	log.Info("serving profiles", "url", "http://"+listener.Addr().String()+"/debug/pprof/")
	return func() {
		_ = server.Close()
		serving.Wait()
	}, nil
}
