package object

import (
	"slices"
	"strings"
)

// Pair is one label or annotation.
type Pair struct {
	Key, Value string
}

// Pairs holds labels or annotations, sorted by key. It implements labels.Labels, and takes a fraction of the memory of
// a map.
type Pairs []Pair

// sorted sorts the pairs in place. If a key is repeated, the last value wins.
func (p Pairs) sorted() Pairs {
	return sortKeepingLast(p, func(a, b Pair) int { return strings.Compare(a.Key, b.Key) })
}

// Lookup returns the value of a key, and whether the key exists.
func (p Pairs) Lookup(key string) (string, bool) {
	i, found := slices.BinarySearchFunc(p, key, func(pair Pair, key string) int {
		return strings.Compare(pair.Key, key)
	})
	if !found {
		return "", false
	}
	return p[i].Value, true
}

// Has reports whether a key exists.
func (p Pairs) Has(key string) bool {
	_, found := p.Lookup(key)
	return found
}

// Get returns the value of a key, or an empty string if the key does not exist.
func (p Pairs) Get(key string) string {
	value, _ := p.Lookup(key)
	return value
}

// sortKeepingLast sorts in place and removes duplicates. It keeps the last of equal items, as JSON decoders do with a
// repeated key.
func sortKeepingLast[T any](items []T, compare func(a, b T) int) []T {
	slices.SortStableFunc(items, compare)
	kept := items[:0]
	for i, item := range items {
		if i+1 == len(items) || compare(item, items[i+1]) != 0 {
			kept = append(kept, item)
		}
	}
	return kept
}
