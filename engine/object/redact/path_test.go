package redact

import (
	"strings"
	"testing"
)

func TestAPathEndsWhereItsKeysMayBeSecret(t *testing.T) {
	mask := Mask{
		Text:  strings.NewReplacer("known", Placeholder).Replace,
		paths: [][]string{{"data"}, {"labels", "${key}"}, {"spec", "items", "0", "env"}},
	}
	for path, want := range map[string]string{
		"data.key":           "data",
		"labels.key":         "labels",
		"spec.items.env.key": "spec.items.env",
		"spec.items.image":   "spec.items.image",
		"other.known":        "other." + Placeholder,
	} {
		if got := strings.Join(mask.Path(strings.Split(path, ".")), "."); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
