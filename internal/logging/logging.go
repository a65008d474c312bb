// Package logging makes a program's logger and routes its libraries' logs into it.
package logging

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
)

// Options choose what is logged, and how.
type Options struct {
	Level  string
	Format string
}

// AddFlags registers --log-level and --log-format.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Level, "log-level", "info", "least severe messages to log: trace, debug, info, warn or error")
	flags.StringVar(&o.Format, "log-format", "text", "format of the log: text or json")
}

// Setup returns the program's logger. From then on client-go, gRPC and whatever
// uses log or log/slog write to it too, so call it once, before using them.
func Setup(name string, out io.Writer, o Options) (hclog.Logger, error) {
	level := hclog.LevelFromString(o.Level)
	if level == hclog.NoLevel {
		return nil, fmt.Errorf("--log-level %q: use trace, debug, info, warn or error", o.Level)
	}
	if o.Format != "text" && o.Format != "json" {
		return nil, fmt.Errorf("--log-format %q: use text or json", o.Format)
	}
	log := hclog.New(&hclog.LoggerOptions{Name: name, Output: out, Level: level, JSONFormat: o.Format == "json"})

	slog.SetDefault(slog.New(handler{log: log}))
	klog.SetSlogLogger(slog.New(handler{log: log.Named("client-go")}))
	// gRPC reports every change of a connection's state, and warns of failures
	// that its callers report better.
	grpcLog := log.Named("grpc")
	at := func(level hclog.Level) io.Writer {
		return grpcLog.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: level})
	}
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, at(hclog.Debug), at(hclog.Error)))
	return log, nil
}
