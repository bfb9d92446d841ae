package live

import (
	"context"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/rules"
)

// Config forwards to clusters.Config.
//
//go:fix inline
type Config = clusters.Config

// Clusters forwards to clusters.Pool.
//
//go:fix inline
type Clusters = clusters.Pool

// NewClusters forwards to clusters.NewPool.
//
//go:fix inline
func NewClusters(ctx context.Context, config clusters.Config) *clusters.Pool {
	return clusters.NewPool(ctx, config)
}

// User forwards to clusters.User.
//
//go:fix inline
func User(rule *rules.Rule) string { return clusters.User(rule) }

// Open forwards to NewRuleCache.
//
//go:fix inline
func Open(pool *clusters.Pool, rule *rules.Rule, entry ledger.Entry, changed func()) *RuleCache {
	return NewRuleCache(pool, rule, entry, Options{OnHealthChange: changed})
}
