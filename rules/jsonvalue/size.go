package jsonvalue

import "strings"

// These are the bytes that Go takes for the parts of a value, besides the content of its strings.
const (
	// MapBytes is the size of a map of up to eight entries, which is the smallest that Go allocates.
	MapBytes = 336
	// ItemBytes is the size of an item of a list, or of the key or the value of a map's entry.
	ItemBytes = 24
)

// HeapSize estimates the memory that a value takes if none of its parts are shared. It stops counting above limit.
func HeapSize(v any, limit int) int { return size(v, limit, MapBytes, ItemBytes) }

// EncodedSize estimates the length of a value's JSON. It stops counting above limit.
func EncodedSize(v any, limit int) int { return size(v, limit, len("{}"), len(`"",`)) }

func size(v any, limit, perMap, perItem int) (total int) {
	switch v := v.(type) {
	case string:
		return len(v)
	case []any:
		for _, item := range v {
			if total += perItem + size(item, limit-total, perMap, perItem); total > limit {
				break
			}
		}
	case map[string]any:
		total = perMap
		for key, item := range v {
			if total += 2*perItem + len(key) + size(item, limit-total, perMap, perItem); total > limit {
				break
			}
		}
	}
	return total
}

// DecodedSize estimates the HeapSize of some JSON without decoding it.
func DecodedSize(data []byte) int {
	total := len(data)
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '{':
			total += MapBytes + ItemBytes
		case '[', ',', ':':
			total += ItemBytes
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		}
	}
	return total
}

// Detach returns a copy of a value that shares no memory with it.
// A short string or list that was cut out of a long one keeps all of that in memory, and its copy does not.
func Detach(v any) any {
	switch v := v.(type) {
	case string:
		return strings.Clone(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Detach(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(v))
		for key, item := range v {
			entries[strings.Clone(key)] = Detach(item)
		}
		return entries
	}
	return v
}
