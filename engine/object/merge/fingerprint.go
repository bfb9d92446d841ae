package merge

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/fields"
)

// Fingerprint tells which fields of a later manifest differ from those of an earlier one, which need not be kept. It
// holds a sorted 16-bit hash of each value and its position. So it may miss a change, and is only good for a log line.
type Fingerprint []uint16

// FingerprintOf returns the fingerprint of a manifest.
func FingerprintOf(seed maphash.Seed, manifest map[string]any) Fingerprint {
	var buffer [64]uint16
	hashes := buffer[:0]
	walker := leafWalker{seed: seed, visit: func(hash uint16, _ fields.Path) { hashes = append(hashes, hash) }}
	walker.walk(manifest, 0)
	slices.Sort(hashes)
	return slices.Clone(hashes)
}

// Changed returns the paths, without list items, at which a manifest has a value that the fingerprint's did not.
func (f Fingerprint) Changed(seed maphash.Seed, manifest map[string]any) (paths []fields.Path) {
	walker := leafWalker{seed: seed, visit: func(hash uint16, path fields.Path) {
		if _, found := slices.BinarySearch(f, hash); !found {
			paths = append(paths, slices.Clone(path))
		}
	}}
	walker.walk(manifest, 0)
	return paths
}

// LeafPaths returns the path, without list items, of each value in a manifest or a merge patch.
func LeafPaths(body map[string]any) []fields.Path {
	return Fingerprint{}.Changed(maphash.MakeSeed(), body)
}

// leafWalker visits each scalar of a value, with a hash of the scalar and its position.
type leafWalker struct {
	seed  maphash.Seed
	visit func(hash uint16, path fields.Path)
	path  fields.Path
}

func (w *leafWalker) walk(value any, position uint64) {
	var content uint64
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			w.path = append(w.path, key)
			w.walk(entry, w.mix(position, maphash.String(w.seed, key)))
			w.path = w.path[:len(w.path)-1]
		}
		if len(value) > 0 {
			return
		}
	case []any:
		for i, item := range value {
			w.walk(item, w.mix(position, uint64(i)))
		}
		if len(value) > 0 {
			return
		}
	case string:
		content = maphash.String(w.seed, value)
	case int64:
		content = math.Float64bits(float64(value))
	case float64:
		content = math.Float64bits(value)
	case bool:
		content = maphash.Comparable(w.seed, value)
	}
	w.visit(uint16(w.mix(position, content)), w.path)
}

func (w *leafWalker) mix(a, b uint64) uint64 { return maphash.Comparable(w.seed, [2]uint64{a, b}) }

// Dropped returns the paths, without list items, that the manager owned and no longer does.
func (o Ownership) Dropped(later Ownership) []fields.Path { return o.all.missingFrom(later.all, nil) }

func (s FieldSet) missingFrom(other FieldSet, at fields.Path) (paths []fields.Path) {
	for key, node := range s {
		path := at
		if name, isField := strings.CutPrefix(key, "f:"); isField {
			path = append(slices.Clip(at), name)
		}
		if rest, found := other[key]; found {
			paths = append(paths, node.missingFrom(rest, path)...)
		} else if key != "." {
			paths = append(paths, path)
		}
	}
	return paths
}
