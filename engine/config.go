package engine

import (
	"time"

	"k8s.io/utils/clock"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/memory"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/world/httpclient"
	"windvane.dev/windvane/rules"
)

// These are the defaults of the flags --workers and --max-deletes.
const (
	DefaultWorkers    = 16
	DefaultMaxDeletes = rules.DefaultMaxDeletes
)

// Config says which rules an engine runs, and in which cluster.
type Config struct {
	// Config identifies the cluster and the instance. If its Send is nil, http actions use the real network.
	clusters.Config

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

	// Workers is the number of work items that are processed at once.
	Workers int
	// MaxDeletes is the number of deletes that a new revision, or a changed input, may cause before the rule is Held.
	MaxDeletes int
	// ApproveRevisions starts every revision whatever it deletes. Rule tests set it.
	ApproveRevisions bool
	// LeaderElect makes the engine stand by until it holds the instance's Lease.
	LeaderElect bool

	// The remaining fields are optional.

	Metrics *metrics.Metrics
	// Memory bounds what all passes use together. The default follows the process's memory limit.
	Memory *pass.MemoryPool
	// Ready is called once, when every rule has either started or been found unable to start.
	Ready func()
	// StateChanged is called each time a rule's state or message changes.
	StateChanged func(rule, state, message string)
	// Observe is called with the outcome of each work item.
	Observe func(rule string, ref object.Ref, outcome runner.Outcome)
	// Reconciling is called as a supervisor begins to reconcile its rule, and the result when it has finished.
	Reconciling func(rule string) (done func(Reconciled))
	// Clock times the engine's own retries and delays. The default is the real clock.
	Clock clock.WithDelayedExecution
	// Now returns the time that rules see. The default is Clock.Now. Rule tests replace it to skip ahead, and send on
	// Advanced after each jump.
	Now      func() time.Time
	Advanced <-chan struct{}
}

func (c *Config) setDefaults() {
	if c.Send == nil {
		c.Send = httpclient.New().Send
	}
	if c.Clock == nil {
		c.Clock = clock.RealClock{}
	}
	if c.Now == nil {
		c.Now = c.Clock.Now
	}
	c.Send = httpclient.NewAuthorizer(c.Send, c.Now).Send
	if c.Memory == nil {
		c.Memory = pass.NewMemoryPool(memory.Limit(pass.DefaultMemoryLimit))
	}
	if c.Metrics == nil {
		c.Metrics = metrics.New()
	}
}
