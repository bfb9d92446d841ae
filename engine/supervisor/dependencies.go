package supervisor

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/replay"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// retryInterval is the delay before a supervisor retries one of its own requests.
const retryInterval = time.Second

// dependencies is everything outside a supervisor that the supervisor uses.
type dependencies struct {
	// options is read-only, and has its defaults set.
	options     *Options
	log         *slog.Logger
	ledger      ledgerStore
	cluster     cluster
	queue       *queue.Queue
	peers       peers
	checkpoints checkpoints
	// namespaces is the value of --namespaces.
	namespaces []string
	// term returns the current leader term, or nil on standby.
	term func() *LeaderTerm
	// sinks lists where the rule's status is shown, besides its ledger entry.
	sinks []statusSink
}

// ledgerStore is the part of *ledger.Ledger that supervision uses.
type ledgerStore interface {
	Entry(name string) (ledger.Entry, bool)
	Entries() []ledger.Entry
	Inheritance(name, formerly string) ledger.Entry
	HasChildScope(name string, scope ledger.ChildScope) bool
	AddToHistory(ctx context.Context, rule, formerly string, leaving []ledger.Revision) error
	WrittenAt(name string) object.Timestamp
	Pauses() map[string]ledger.Pause
	Stopped() bool
	Approval(rule string) ledger.Approval
	ChangeApproval(ctx context.Context, rule string, change func(*ledger.Approval)) error
	Update(ctx context.Context, name string, change func(*ledger.Entry)) error
	Remove(ctx context.Context, name string) error
	Refresh(ctx context.Context) error
}

// checkpoints is the part of *replay.Checkpoints that a supervisor uses.
type checkpoints interface {
	Resume(context.Context, replay.Revision)
	Follow(ctx context.Context, r replay.Revision, enqueue func(object.Ref, bool), log *slog.Logger) (unfollow func())
}

// cluster is what a supervisor asks of the API server, apart from the ledger. liveCluster implements it.
type cluster interface {
	// openCache starts the watches of a revision, and of the scopes that the entry records. It calls onHealthChange
	// whenever the cache's Health may have changed.
	openCache(rule *rules.Rule, entry ledger.Entry, onHealthChange func()) ruleCache
	// ensureCRD creates the CRD that a rule defines if it is missing. If it exists and differs, ensureCRD checks that
	// an update is safe, and makes it if update is set.
	ensureCRD(ctx context.Context, rule *rules.Rule, update bool) error
	// followCRD updates the CRD of a rule that runs, if this instance was the last to write it. It returns what the
	// rule's status should say about the fields and versions that the CRD keeps.
	followCRD(ctx context.Context, rule *rules.Rule) (notice string, err error)
	// lint checks a rule against the cluster's OpenAPI schemas.
	lint(ctx context.Context, rule *rules.Rule) []*rules.Error
	// removeFinalizer removes one finalizer from all objects in a scope.
	removeFinalizer(ctx context.Context, scope ledger.FinalizerScope) error
}

// ruleCache is the watches of one revision. Its exported methods are those of *live.RuleCache.
type ruleCache interface {
	Health() live.Health
	Syncing() bool
	Follow(ledger.Entry)
	Drive(*live.Driver)
	Inputs() live.Inputs
	ParentProgress() []object.Progress
	ClientFor(object.Ref) *live.Client
	Candidates(*runner.Runner) map[object.Ref]bool
	FinalizerScopes() []ledger.FinalizerScope
	ChildScopes() (inUse, removed []ledger.ChildScope)
	StaticChildScopes() []ledger.ChildScope
	DropEmptyScopes(*runner.Runner) ([]ledger.ChildScope, []ledger.FinalizerScope)
	Close()
	// checkDeletes makes a dry run of the revision over the cached objects. If replacing previous, which may be nil,
	// would delete more than limit objects, it returns the verdict that holds the revision.
	checkDeletes(
		ctx context.Context, dryRun *runner.Runner, previous *rules.Rule, limit int, now time.Time,
	) (*impact.Held, error)
}

// peers is a supervisor's view of the other supervisors. Set implements it.
type peers interface {
	// isRunning reports whether a rule has an active revision.
	isRunning(rules.ID) bool
	// defines reports whether the desired text of a rule defines a kind.
	defines(schema.GroupVersionKind) bool
	// requeue makes a rule's supervisor reconcile, if there is one.
	requeue(rules.ID)
	// checkReady reports the engine as ready if every supervisor is.
	checkReady()
	// forgetIfRemoved drops a supervisor and its metrics unless its rule has come back, and reports whether it did.
	forgetIfRemoved(*supervisor) bool
}
