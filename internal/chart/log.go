package chart

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
)

// maxWarnings keeps a chart from flooding the user.
const maxWarnings = 50

// LogHandler collects what Helm's SDK logs while it loads and renders, such as a
// value that could not be merged. The SDK logs only to the process's default
// logger, so this suits a process that renders one chart at a time:
//
//	slog.SetDefault(slog.New(handler))
type LogHandler struct {
	mu       sync.Mutex
	warnings []string
}

// Take returns the distinct messages logged since the last call.
func (h *LogHandler) Take() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	warnings := h.warnings
	h.warnings = nil
	return warnings
}

// Enabled implements slog.Handler. Package log's lines arrive as information.
func (h *LogHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}

// Handle implements slog.Handler.
func (h *LogHandler) Handle(_ context.Context, record slog.Record) error {
	// The remarks on merging end with the value in brackets, which may be a secret.
	message, _, _ := strings.Cut(record.Message, " (")
	message = strings.TrimPrefix(strings.TrimPrefix(message, "warning: "), "Warning: ")
	for attr := range record.Attrs {
		message += " " + attr.String()
	}
	message = strings.ToValidUTF8(abridge(message), "?")

	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.warnings) < maxWarnings && !slices.Contains(h.warnings, message) {
		h.warnings = append(h.warnings, message)
	}
	return nil
}

// WithAttrs implements slog.Handler. The SDK gives all attributes with the message.
func (h *LogHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

// WithGroup implements slog.Handler.
func (h *LogHandler) WithGroup(string) slog.Handler { return h }
