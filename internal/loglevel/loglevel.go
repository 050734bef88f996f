// Package loglevel changes how much a logger says while it is in use. It is a part of the server, not a supported API.
package loglevel

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// Switch overrides the level of the loggers that it has wrapped. The zero value leaves them their own.
type Switch struct{ level atomic.Pointer[slog.Level] }

// Wrap returns a logger that follows the switch, as do those that are derived from it.
func (s *Switch) Wrap(logger *slog.Logger) *slog.Logger {
	return slog.New(handler{logger.Handler(), s})
}

// Set chooses the lowest level that is logged. With nil, each logger has its own again.
func (s *Switch) Set(level *slog.Level) { s.level.Store(level) }

type handler struct {
	slog.Handler
	control *Switch
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	if lowest := h.control.level.Load(); lowest != nil {
		return level >= *lowest
	}
	return h.Handler.Enabled(ctx, level)
}

func (h handler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attributes), h.control}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.control}
}
