package console

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// textHandler is a slog.Handler that prints each record as one line: the time, the level unless it is info, the rule,
// the message and the other attributes.
type textHandler struct {
	out      io.Writer
	writeMu  *sync.Mutex
	minLevel slog.Level
	coloured bool

	// rule is the value of the attribute "rule", which is printed before the message.
	rule string
	// attrs holds the attributes that are already formatted, and group is the prefix for the keys of later ones.
	attrs []byte
	group string
}

func newTextHandler(out io.Writer, minLevel slog.Level, coloured bool) textHandler {
	return textHandler{out: out, writeMu: new(sync.Mutex), minLevel: minLevel, coloured: coloured}
}

func (h textHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.minLevel }

func (h textHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.add(h.group, attr)
	}
	// Handlers derived from this one share the slice, so each must copy it when it appends.
	h.attrs = slices.Clip(h.attrs)
	return h
}

func (h textHandler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func (h textHandler) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		h.add(h.group, attr)
	}
	line := h.paint(make([]byte, 0, 256), Faint, record.Time.Format(time.TimeOnly)+" ")
	switch {
	case record.Level >= slog.LevelError:
		line = h.paint(line, Red, "error ")
	case record.Level >= slog.LevelWarn:
		line = h.paint(line, Yellow, "warning ")
	case record.Level < slog.LevelInfo:
		line = h.paint(line, Faint, "debug ")
	}
	if h.rule != "" {
		line = h.paint(line, Cyan, Escape(h.rule)+": ")
	}
	line = append(line, Escape(record.Message)...)
	line = append(append(line, h.attrs...), '\n')

	h.writeMu.Lock()
	defer h.writeMu.Unlock()
	_, err := h.out.Write(line)
	return err
}

func (h *textHandler) add(group string, attr slog.Attr) {
	switch value := attr.Value.Resolve(); {
	case attr.Equal(slog.Attr{}):
	case value.Kind() == slog.KindGroup:
		if attr.Key != "" {
			group += attr.Key + "."
		}
		for _, member := range value.Group() {
			h.add(group, member)
		}
	case group == "" && attr.Key == "rule":
		h.rule = value.String()
	default:
		h.attrs = h.paint(h.attrs, Faint, " "+quote(group+attr.Key)+"=")
		h.attrs = append(h.attrs, quote(valueText(value))...)
	}
}

func (h *textHandler) paint(line []byte, colour Colour, text string) []byte {
	if h.coloured {
		text = colour.Paint(text)
	}
	return append(line, text...)
}

func valueText(value slog.Value) string {
	if value.Kind() == slog.KindTime {
		return value.Time().Format(time.RFC3339)
	}
	return value.String()
}

// quote quotes text that is empty or contains spaces, quotes or unprintable characters.
func quote(text string) string {
	if text == "" || strings.ContainsAny(text, ` "`) || !isPrintable(text) {
		return strconv.Quote(text)
	}
	return text
}
