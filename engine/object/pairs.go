package object

import (
	"slices"
	"strings"
)

// Pair is one label or annotation.
type Pair struct {
	Key, Value string
}

// Pairs is labels or annotations, sorted by key. It implements labels.Labels in
// a fraction of the memory of a map.
type Pairs []Pair

// PairsOf gives the entries of a map.
func PairsOf(entries map[string]string) Pairs {
	var pairs Pairs
	for key, value := range entries {
		pairs = append(pairs, Pair{key, value})
	}
	return pairs.sorted()
}

// sorted orders the pairs in place. Of two with one key, the later stays.
func (p Pairs) sorted() Pairs {
	return sortKeepingLast(p, func(a, b Pair) int { return strings.Compare(a.Key, b.Key) })
}

// Lookup gives the value of a key, and whether it is there.
func (p Pairs) Lookup(key string) (string, bool) {
	i, found := slices.BinarySearchFunc(p, key, func(pair Pair, key string) int { return strings.Compare(pair.Key, key) })
	if !found {
		return "", false
	}
	return p[i].Value, true
}

// Has reports whether a key is there.
func (p Pairs) Has(key string) bool {
	_, found := p.Lookup(key)
	return found
}

// Get gives the value of a key, or "".
func (p Pairs) Get(key string) string {
	value, _ := p.Lookup(key)
	return value
}

// Map gives the pairs as a new map.
func (p Pairs) Map() map[string]string {
	entries := make(map[string]string, len(p))
	for _, pair := range p {
		entries[pair.Key] = pair.Value
	}
	return entries
}

// sortKeepingLast sorts in place, and keeps the last of each run of equals, as JSON does with a repeated key.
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
