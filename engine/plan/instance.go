package plan

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/memory"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// Instance describes the engine instance that a dry run stands in for. All reads use the permissions of Client, and
// not those of the engine or of a rule's service account.
type Instance struct {
	Client *kube.Client
	// Namespace is the one that holds the instance's ledger.
	Namespace, Name string
	// Namespaces restricts the instance to some namespaces. Nil means all.
	Namespaces []string
	// Ledger is nil if it cannot be read.
	Ledger *ledger.Ledger
	// Now is the time that expressions and timers see.
	Now time.Time
}

// OpenLedger sets Namespace and Ledger from the first of some namespaces in which the instance has run. If it has run
// in none, it uses the first namespace and returns the error of that one.
func (in *Instance) OpenLedger(ctx context.Context, namespaces ...string) (err error) {
	for i, namespace := range namespaces {
		opened, openErr := ledger.Open(ctx, in.Client, namespace, in.Name)
		if i == 0 || (Instance{Ledger: opened}).HasRun() {
			in.Namespace, in.Ledger = namespace, opened
			err = openErr
		}
		if in.HasRun() {
			break
		}
	}
	return err
}

// Lint checks the rules in some files against the cluster's schemas, as the instance does before it runs them.
func (in Instance) Lint(ctx context.Context, files *catalog.Catalog) []*rules.Error {
	return kube.Findings(ctx, in.Client, func(schemas kube.Schemas) []*rules.Error {
		schemaOf := func(kind schema.GroupVersionKind) (*openapi.Schema, error) { return schemas(kind), nil }
		return lint.CheckAll(files, schemaOf).Errors
	})
}

// Rules returns the last good revision of each rule that the instance runs.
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

// history returns a rule's ledger entry, including what it inherits from its former name, and its last good
// revision, which may be nil.
func (in Instance) history(rule *rules.Rule) (ledger.Entry, *rules.Rule) {
	if in.Ledger == nil {
		return ledger.Entry{Name: rule.Name}, nil
	}
	return in.Ledger.Inheritance(rule.Name, rule.Formerly), in.Ledger.LastGood(rule.Name, rule.Formerly)
}

// signer returns the instance's signer. If the instance has never run, it has a random key, as a first run would.
func (in Instance) signer() *marks.Signer {
	if !in.HasRun() {
		return marks.NewSigner(in.Name, rand.Text(), []byte(rand.Text()))
	}
	return in.Ledger.Signer()
}

func (in Instance) connect(ctx context.Context) *clusters.Pool {
	return clusters.NewPool(ctx, clusters.Config{
		Client:     in.Client,
		Namespace:  in.Namespace,
		Instance:   in.Name,
		Namespaces: in.Namespaces,
		Log:        slog.New(slog.DiscardHandler),
	})
}

func newRunner(rule *rules.Rule, signer *marks.Signer, entry ledger.Entry, explain bool) *runner.Runner {
	options := runner.Options{Formerly: entry.Formerly, Finalizers: entry.FinalizerNames(), Explain: explain}
	options.Memory = pass.NewMemoryPool(memory.Limit(pass.DefaultMemoryLimit))
	options.Finalized = pass.NewFinalizedInMemory(entry.Finalized)
	return runner.New(rule, signer, options)
}
