package plan

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/budget"
	"windvane.dev/windvane/engine/process/memory"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/status"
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
	// Ledger is nil if neither it nor the instance's status can be read.
	Ledger *ledger.Ledger
	// Keyless is true if the user may not read the ledger's Secrets. Ledger then holds what the status shows of them.
	Keyless bool
	// Now is the time that expressions and timers see.
	Now time.Time

	// published is set if Ledger comes from it.
	published *status.Instance
}

// Open reads the instance's ledger or, if the user may not read Secrets, the status that the instance publishes.
func (in *Instance) Open(ctx context.Context) (err error) {
	in.Ledger, err = ledger.Open(ctx, in.Client, in.Namespace, in.Name)
	if !deniesSecrets(err) {
		return err
	}
	in.Keyless = true
	ledgerErr := err
	in.published, err = status.Read(ctx, in.Client, in.Namespace, in.Name)
	switch {
	case err == nil:
		in.Ledger = in.published.Ledger()
	case errors.Is(err, status.ErrNoInstance), apierrors.IsForbidden(err):
		return &UnreadableError{Err: errors.Join(ledgerErr, err)}
	}
	return err
}

// UnreadableError means that the user may not read an instance's ledger, and finds no status of it. Dry runs can still
// be made, but know nothing of the rules that the instance runs.
type UnreadableError struct{ Err error }

func (e *UnreadableError) Error() string { return e.Err.Error() }

// Settings returns the flags of the instance's engine, if it has published them.
func (in Instance) Settings(ctx context.Context) (settings status.Settings, known bool) {
	published := in.readStatus(ctx)
	if published == nil {
		return settings, false
	}
	return published.Settings, true
}

// readStatus returns the status that the instance has published, or nil if that cannot be read.
func (in Instance) readStatus(ctx context.Context) *status.Instance {
	published := in.published
	if published == nil && in.HasRun() {
		published, _ = status.Read(ctx, in.Client, in.Namespace, in.Name) // A dry run does not need it.
	}
	if published == nil || published.FromLedger {
		return nil
	}
	return published
}

// Lint checks the rules in some files against the cluster's schemas, as the instance does before it runs them.
func (in Instance) Lint(ctx context.Context, files *catalog.Catalog) []*rules.Error {
	return kube.Findings(ctx, in.Client, func(schemas kube.Schemas) []*rules.Error {
		schemaOf := func(kind schema.GroupVersionKind) (*openapi.Schema, error) { return schemas(kind), nil }
		return lint.CheckAll(files, schemaOf).Errors
	})
}

// HasRun reports whether the instance has a ledger.
func (in Instance) HasRun() bool {
	if in.Ledger == nil {
		return false
	}
	_, known := in.Ledger.Identity()
	return known || in.published != nil
}

func (in Instance) entries() []ledger.Entry {
	if in.Ledger == nil {
		return nil
	}
	return in.Ledger.Entries()
}

// signer returns the instance's signer. If the instance has never run, it has a random key, as a first run would.
func (in Instance) signer() *marks.Signer {
	if in.Keyless {
		return marks.NewKeylessSigner(in.Name)
	}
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

// newRunner returns a runner for dry runs. It completes the options from the rule's ledger entry.
func newRunner(rule *rules.Rule, signer *marks.Signer, entry ledger.Entry, options runner.Options) *runner.Runner {
	options.Formerly, options.Finalizers = entry.Formerly, entry.FinalizerNames()
	options.FirstRuns = entry.FirstRuns
	options.Memory = budget.NewPool(memory.Limit(budget.DefaultLimit))
	options.Finalized = pass.NewFinalizedInMemory(entry.Finalized)
	return runner.New(rule, signer, options)
}
