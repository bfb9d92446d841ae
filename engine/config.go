package engine

import (
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/supervisor"
	"windvane.dev/windvane/engine/world/httpclient"
	"windvane.dev/windvane/rules"
)

const (
	// DefaultWorkers is the number of regular workers without the flag --workers, and maxWorkers that of the regular and
	// the extra ones together.
	DefaultWorkers = 16
	maxWorkers     = 128
	// DefaultMaxDeletes is the default of the flag --max-deletes.
	DefaultMaxDeletes = rules.DefaultMaxDeletes
)

// Config says which rules an engine runs, and in which cluster.
type Config struct {
	// Config identifies the cluster and the instance. If its Send is nil, http actions use the real network.
	clusters.Config
	// Options says how the rules are run.
	supervisor.Options

	// Paths lists files and folders of rules to watch.
	Paths []string
	// ConfigMaps makes the engine also read rules from the labelled ConfigMaps in its namespace.
	ConfigMaps bool
	// RuleObjects makes the engine also read the Rule and Library objects in its namespace.
	RuleObjects bool
	// Tenants, if set, makes it read those in the namespaces of tenants too.
	Tenants *ruleobject.Tenants
	// Source is one more source of rules, or nil. Rule tests set it.
	Source source.Source

	// extraWorkers is how many workers may be added for distant API servers.
	extraWorkers int
}

func (c *Config) setDefaults() {
	c.SetDefaults()
	if c.Workers == 0 {
		c.Workers, c.extraWorkers = DefaultWorkers, min(maxWorkers-DefaultWorkers, c.Memory.ExtraPasses())
	}
	if c.Send == nil {
		c.Send = httpclient.New().Send
	}
	c.Send = httpclient.NewAuthorizer(c.Send, c.Now).Send
}
