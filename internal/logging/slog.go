package logging

import (
	"context"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// handler is a slog.Handler that writes to an hclog.Logger.
type handler struct {
	log hclog.Logger
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return levelOf(level) >= h.log.GetLevel()
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	args := make([]any, 0, 2*record.NumAttrs())
	for attr := range record.Attrs {
		args = append(args, attr.Key, attr.Value.Resolve().Any())
	}
	h.log.Log(levelOf(record.Level), record.Message, args...)
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.log = h.log.With(attr.Key, attr.Value.Resolve().Any())
	}
	return h
}

func (h handler) WithGroup(name string) slog.Handler { return handler{log: h.log.Named(name)} }

func levelOf(level slog.Level) hclog.Level {
	switch {
	case level >= slog.LevelError:
		return hclog.Error
	case level >= slog.LevelWarn:
		return hclog.Warn
	case level >= slog.LevelInfo:
		return hclog.Info
	case level >= slog.LevelDebug:
		return hclog.Debug
	case level >= -6:
		return hclog.Trace
	default:
		// From verbosity 7 on client-go logs headers and bodies, Secrets among them.
		return hclog.NoLevel
	}
}
