// Package console holds what the engine's log and the commands' reports share: colours, escapes and diffs.
// It makes the logger too, which gives readable lines for people, or JSON for collectors.
package console

import (
	"fmt"
	"io"
	"log/slog"
)

// NewLogger makes a logger. The format is text, json or auto, which is text on
// a terminal and JSON elsewhere. The level is debug, info, warn or error.
func NewLogger(w io.Writer, format, level string) (*slog.Logger, error) {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return nil, fmt.Errorf("the log level %q is none of debug, info, warn and error", level)
	}
	switch {
	case format == "text", format == "auto" && IsTerminal(w):
		return slog.New(newTextHandler(w, least, Coloured(w))), nil
	case format == "json", format == "auto":
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: least, ReplaceAttr: readable})), nil
	}
	return nil, fmt.Errorf("the log format %q is none of auto, text and json", format)
}

// readable gives a value that has a String method the same text in JSON as in a line.
func readable(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind == slog.KindAny || kind == slog.KindDuration {
		if _, ok := attr.Value.Any().(fmt.Stringer); ok {
			attr.Value = slog.StringValue(attr.Value.String())
		}
	}
	return attr
}
