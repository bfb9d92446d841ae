package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/release"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/lint"
)

// liveCluster implements cluster on a real API server, for one rule.
type liveCluster struct {
	pool *clusters.Pool
	log  *slog.Logger
	// onLint is called with the result of each lint.
	onLint func(*rules.Rule, []*rules.Error)
}

func (c liveCluster) openCache(rule *rules.Rule, entry ledger.Entry, onHealthChange func()) ruleCache {
	options := live.Options{OnHealthChange: onHealthChange}
	return liveCache{RuleCache: live.NewRuleCache(c.pool, rule, entry, options)}
}

func (c liveCluster) ensureCRD(ctx context.Context, rule *rules.Rule, update bool) error {
	if rule.Definition == nil {
		return nil
	}
	mode := crd.ServeOnly
	if update {
		mode = crd.UpdateAny
	}
	outcome, err := c.define(ctx, rule, mode)
	if outcome.Change == crd.Foreign && update {
		c.log.Warn("the CRD is someone else's, so define leaves it as it is; to hand it over, set its annotation "+
			marks.DefinitionAnnotation+" to "+c.pool.Instance, "crd", crd.Ref(rule).Name)
	}
	return err
}

func (c liveCluster) followCRD(ctx context.Context, rule *rules.Rule) (notice string, err error) {
	outcome, err := c.define(ctx, rule, crd.UpdateOwn)
	return outcome.Notice(), err
}

// define runs crd.Ensure with the rule's identity.
func (c liveCluster) define(ctx context.Context, rule *rules.Rule, mode crd.Mode) (outcome crd.Outcome, err error) {
	client := c.pool.Client
	if user := clusters.User(rule); user != "" {
		if client, err = client.As(user); err != nil {
			return outcome, err
		}
	}
	outcome, err = crd.Ensure(ctx, client, c.pool.Instance, rule, mode)
	if outcome.Change == crd.Create || outcome.Change == crd.Update {
		c.log.Info("defined " + crd.Ref(rule).Name)
	}
	return outcome, err
}

func (c liveCluster) lint(ctx context.Context, rule *rules.Rule) []*rules.Error {
	errs := kube.Findings(ctx, c.pool.Client, func(schemas kube.Schemas) []*rules.Error {
		return lint.Check(rule, schemas)
	})
	if rule.Tenant() != "" {
		errs = append(errs, c.pool.CheckTenantRule(ctx, rule)...)
	}
	c.onLint(rule, errs)
	return errs
}

func (c liveCluster) removeFinalizer(ctx context.Context, scope ledger.FinalizerScope) error {
	// An instance that is limited by --namespaces leaves the objects of other namespaces alone.
	outside := func(namespace string) bool {
		return namespace != "" && c.pool.Namespaces != nil && !slices.Contains(c.pool.Namespaces, namespace)
	}
	released, err := release.Sweep(ctx, c.pool.Client, scope, outside)
	for _, ref := range released {
		c.log.Info("released "+ref.String(), "finalizer", scope.Name)
	}
	return err
}

// liveCache implements ruleCache with real watches.
type liveCache struct{ *live.RuleCache }

func (c liveCache) checkDeletes(
	ctx context.Context, dryRun *runner.Runner, previous *rules.Rule, limit int, now time.Time,
) (*impact.Held, error) {
	return impact.Compare(dryRun.Rule(), previous).Check(ctx, c.RuleCache, dryRun, limit, now)
}
