// Package lazymap writes to maps that are made on first use.
// Most maps in the state of an object or a pass stay empty, and a nil map costs no memory.
package lazymap

// Put sets a key, and first makes the map if it is nil.
func Put[K comparable, V any](entries *map[K]V, key K, value V) {
	if *entries == nil {
		*entries = map[K]V{}
	}
	(*entries)[key] = value
}
