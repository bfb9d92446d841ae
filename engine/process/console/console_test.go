package console

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// logged returns the output of write, without the leading timestamp.
func logged(t rapid.TB, format, level string, write func(*slog.Logger)) string {
	t.Helper()
	var out strings.Builder
	log, err := NewLogger(&out, format, level)
	if err != nil {
		t.Fatal(err)
	}
	write(log)
	separator := ","
	if format == "text" {
		separator = " "
	}
	_, rest, _ := strings.Cut(out.String(), separator)
	return rest
}

func TestText(t *testing.T) {
	for want, write := range map[string]func(*slog.Logger){
		"site: created kind=Pod\n": func(l *slog.Logger) {
			l.With("rule", "site").Info("created", "kind", "Pod")
		},
		"warning slow took=1.5s\n": func(l *slog.Logger) {
			l.Warn("slow", "took", 1500*time.Millisecond)
		},
		"error failed error=\"a b\" x=\"\"\n": func(l *slog.Logger) {
			l.Error("failed", "error", errors.New("a b"), "x", "")
		},
		"m g.rule=a g.h.b=1\n": func(l *slog.Logger) {
			l.WithGroup("g").Info("m", "rule", "a", slog.Group("h", "b", 1))
		},
		`a\n"b"\x1b[2J\u202e é` + "\n": func(l *slog.Logger) {
			l.Info("a\n\"b\"\x1b[2J\u202e é")
		},
		"": func(l *slog.Logger) {
			l.Debug("hidden")
		},
		"m a=1 b=2\n": func(l *slog.Logger) {
			shared := l.With("a", 1)
			first, _ := shared.With("b", 2), shared.With("c", 3)
			first.Info("m")
		},
	} {
		if got := logged(t, "text", "info", write); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARecordIsOnePrintableLine(t *testing.T) {
	anyBytes := rapid.Map(rapid.SliceOf(rapid.Byte()), func(data []byte) string { return string(data) })
	anyText := rapid.OneOf(rapid.String(), anyBytes)
	rapid.Check(t, func(t *rapid.T) {
		text := anyText.Draw(t, "text")
		got := logged(t, "text", "info", func(l *slog.Logger) { l.Info(text, "rule", text, text, text) })
		if line, ended := strings.CutSuffix(got, "\n"); !ended || !isPrintable(line) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAutoIsJSONOffATerminal(t *testing.T) {
	got := logged(t, "auto", "debug", func(l *slog.Logger) {
		l.Debug("m", "took", time.Second, "month", time.May, "n", 1)
	})
	if want := `"level":"DEBUG","msg":"m","took":"1s","month":"May","n":1}` + "\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestUnknownFormatOrLevelIsRefused(t *testing.T) {
	for _, c := range [][3]string{{"xml", "info", `format "xml"`}, {"text", "loud", `level "loud"`}} {
		if _, err := NewLogger(io.Discard, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func TestClientGoShowsOnlyAtDebug(t *testing.T) {
	for level, want := range map[string]string{"info": "", "debug": "debug failed\n"} {
		got := logged(t, "text", level, func(l *slog.Logger) {
			klog := slog.New(debugHandler{next: l.Handler()})
			klog.Debug("chatter")
			klog.Error("failed")
		})
		if got != want {
			t.Errorf("at %s: got %q, want %q", level, got, want)
		}
	}
}

func TestInlineLeavesTextAsItIs(t *testing.T) {
	value := map[string]any{"b": []any{"a<b", "1", int64(1), nil}, "a": "https://x.example/?a=1&b=\"é\"\n"}
	if got, want := Inline(value), `{"a":"https://x.example/?a=1&b=\"é\"\n","b":["a<b","1",1,null]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDiffShowsChangesInHunks(t *testing.T) {
	var got []string
	for sign, line := range Diff(strings.Fields("a b c d e f g"), strings.Fields("A b c d e f"), 1) {
		got = append(got, sign+line)
	}
	if got, want := strings.Join(got, "|"), "-a|+A| b| ...| f|-g"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAge(t *testing.T) {
	now := time.Now()
	for moment, want := range map[time.Time]string{{}: "", now.Add(-12 * time.Minute): "12m", now.Add(time.Hour): "0s"} {
		if got := Age(moment, now); got != want {
			t.Errorf("the age of %v is %q, want %q", moment, got, want)
		}
	}
}
