// Package console formats output for terminals: colours, escaping and diffs, which the engine's log and the commands'
// reports share. It also builds the logger, which writes text for people or JSON for log collectors.
package console

import (
	"fmt"
	"io"
	"log/slog"
)

// NewLogger returns a logger that writes to w. The format is text, json or auto, which selects text on a terminal and
// JSON elsewhere. The level is debug, info, warn or error.
func NewLogger(w io.Writer, format, level string) (*slog.Logger, error) {
	var minLevel slog.Level
	if minLevel.UnmarshalText([]byte(level)) != nil {
		return nil, fmt.Errorf("the log level %q is none of debug, info, warn and error", level)
	}
	switch {
	case format == "text", format == "auto" && IsTerminal(w):
		return slog.New(newTextHandler(w, minLevel, Coloured(w))), nil
	case format == "json", format == "auto":
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: minLevel, ReplaceAttr: stringify})), nil
	}
	return nil, fmt.Errorf("the log format %q is none of auto, text and json", format)
}

// stringify makes the JSON handler log a fmt.Stringer as its String, as the text handler does.
func stringify(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind == slog.KindAny || kind == slog.KindDuration {
		if _, ok := attr.Value.Any().(fmt.Stringer); ok {
			attr.Value = slog.StringValue(attr.Value.String())
		}
	}
	return attr
}
