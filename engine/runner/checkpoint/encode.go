package checkpoint

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	// maxWaiting is the most objects that a cursor names.
	maxWaiting = 32
	// Text that is longer than maxPlainBytes is compressed.
	maxPlainBytes = 8 << 10
	// The Lease is written every second. Beyond wantedBytes, cursors therefore name no objects.
	wantedBytes = 32 << 10
	// maxBytes is half of what the annotations of an object may hold, so that no renewal is refused for its size.
	maxBytes = 128 << 10
	// maxDecodedBytes bounds what compressed text may expand to.
	maxDecodedBytes = 32 << 20
)

// Encode returns the text of the checkpoints of some rules, and the rules that it had to leave out for their size.
func Encode(rules map[string]Rule) (text string, omitted []string) {
	if len(rules) == 0 {
		return "", nil
	}
	if text = encode(rules, maxWaiting); len(text) <= wantedBytes {
		return text, nil
	}
	rules = maps.Clone(rules)
	largestFirst := slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(rules))), func(a, b string) int {
		// The rules of tenants, whose names have a slash, give way before any of the platform.
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), len(rules[b].Events)-len(rules[a].Events))
	})
	for text = encode(rules, 0); len(text) > maxBytes; text = encode(rules, 0) {
		omitted = largestFirst[:len(omitted)+len(rules)/8+1]
		for _, name := range omitted {
			delete(rules, name)
		}
	}
	return text, omitted
}

// encode writes JSON, or base64 of compressed JSON, in which each cursor names at most a number of objects.
func encode(rules map[string]Rule, waiting int) string {
	shorter := map[string]Rule{}
	for name, rule := range rules {
		rule.Events = rule.Events.Clone()
		for key, cursor := range rule.Events {
			rule.Events[key] = cursor.naming(waiting)
		}
		if rule.Ticks != nil {
			rule.Ticks = &Ticks{Rhythm: rule.Ticks.Rhythm, Since: rule.Ticks.Since, Cursor: rule.Ticks.naming(waiting)}
		}
		shorter[name] = rule
	}
	// Neither these types nor a buffer can make a step below fail.
	data, _ := json.Marshal(shorter)
	if len(data) <= maxPlainBytes {
		return string(data)
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(compressed.Bytes())
}

// Decode parses what Encode has returned.
func Decode(text string) (rules map[string]Rule, err error) {
	if text == "" {
		return nil, nil
	}
	var in io.Reader = strings.NewReader(text)
	if !strings.HasPrefix(text, "{") {
		if in, err = gzip.NewReader(base64.NewDecoder(base64.StdEncoding, in)); err != nil {
			return nil, err
		}
	}
	if err := json.NewDecoder(io.LimitReader(in, maxDecodedBytes)).Decode(&rules); err != nil {
		return nil, err
	}
	return rules, nil
}
