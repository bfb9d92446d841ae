package plan

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// Instance is the engine in whose place rules are tried. All reads are made with the permissions of Client.
type Instance struct {
	Client          *kube.Client
	Namespace, Name string
	// Namespaces, unless nil, confines it.
	Namespaces []string
	// Ledger is nil if it cannot be read.
	Ledger *ledger.Ledger
	Now    time.Time
}

// OpenLedger settles on the first of some namespaces in which the instance has run, or else on the very first.
func (in *Instance) OpenLedger(ctx context.Context, homes ...string) (err error) {
	for i, home := range homes {
		there := *in
		var failure error
		there.Namespace = home
		if there.Ledger, failure = ledger.Open(ctx, in.Client, home, in.Name); i == 0 || there.HasRun() {
			*in, err = there, failure
		}
		if in.HasRun() {
			break
		}
	}
	return err
}

// Mistakes checks some files as the instance would before it ran their rules.
func (in Instance) Mistakes(ctx context.Context, files *catalog.Catalog) []*rules.Error {
	return kube.Findings(ctx, in.Client, func(schemas kube.Schemas) []*rules.Error {
		return lint.CheckAll(files, func(kind schema.GroupVersionKind) (*openapi.Schema, error) { return schemas(kind), nil }).Errors
	})
}

// Rules gives the last good revision of each rule that the instance runs.
func (in Instance) Rules() (running []*rules.Rule) {
	for _, entry := range in.entries() {
		if rule := entry.Rule(); rule != nil && entry.RemovedAt.IsZero() {
			running = append(running, rule)
		}
	}
	return running
}

// HasRun reports whether the instance has a ledger.
func (in Instance) HasRun() bool {
	if in.Ledger == nil {
		return false
	}
	_, known := in.Ledger.Identity()
	return known
}

func (in Instance) entries() []ledger.Entry {
	if in.Ledger == nil {
		return nil
	}
	return in.Ledger.Entries()
}

// history gives a rule's entry with what it inherits, and its last good revision, which may be nil.
func (in Instance) history(rule *rules.Rule) (ledger.Entry, *rules.Rule) {
	if in.Ledger == nil {
		return ledger.Entry{Name: rule.Name}, nil
	}
	entry := in.Ledger.Inheritance(rule.Name, rule.Formerly)
	if entry.Text != "" {
		return entry, entry.Rule()
	}
	former, _ := in.Ledger.Entry(rule.Formerly)
	return entry, former.Rule()
}

// signer gives the instance's own, or else one like that which its first run would make.
func (in Instance) signer() *marks.Signer {
	if !in.HasRun() {
		return marks.NewSigner(in.Name, rand.Text(), []byte(rand.Text()))
	}
	identity, _ := in.Ledger.Identity()
	return marks.NewSigner(in.Name, identity.ID, identity.Key)
}

func (in Instance) connect(ctx context.Context) *live.Clusters {
	return live.NewClusters(ctx, live.Config{
		Client: in.Client, Namespace: in.Namespace, Instance: in.Name, Namespaces: in.Namespaces, Log: slog.New(slog.DiscardHandler),
	})
}

func newRunner(rule *rules.Rule, signer *marks.Signer, entry ledger.Entry, explain bool) *runner.Runner {
	return runner.New(rule, signer, runner.Options{Formerly: entry.Formerly, Finalizers: entry.FinalizerNames(), Explain: explain})
}

// open starts the watches of a rule as the caller, and not as the rule's service account.
func open(clusters *live.Clusters, rule rules.Rule, entry ledger.Entry) *live.RuleCache {
	rule.ServiceAccount = types.NamespacedName{}
	return live.Open(clusters, &rule, entry, func() {})
}
