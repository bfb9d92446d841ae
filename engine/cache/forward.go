package cache

import "windvane.dev/windvane/engine/cache/index"

// Index is index.Indexer.
//
//go:fix inline
type Index = index.Indexer
