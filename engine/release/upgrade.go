package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// Upgrade describes a Helm upgrade that is about to change one rule ConfigMap, and perhaps the instance's
// permissions.
type Upgrade struct {
	// Namespace and Instance identify the instance whose rules change.
	Namespace, Instance string
	// Replace names the ConfigMap that will change, and With names a ConfigMap that holds its next content.
	Replace, With string
	// Namespaces lists the namespaces that the instance will be confined to. It is nil for all namespaces.
	Namespaces []string
	// RuleObjects and Tenants say whether the instance will run the Rule objects of its own namespace, and those of
	// tenants.
	RuleObjects, Tenants bool
	// Pause is how long an outgoing revision is paused, so that it does not add its finalizers back.
	Pause time.Duration
}

// Prepare removes the finalizers that no rule will manage after the upgrade, and pauses the revisions that would add
// them back. If the upgrade does not happen, those revisions resume when the pause expires. Prepare changes nothing
// if the incoming rules have errors.
func (in Instance) Prepare(ctx context.Context, upgrade Upgrade) error {
	next, err := upgrade.nextRules(ctx, in.Client)
	if err != nil {
		return err
	}
	var tasks []task
	outgoing := map[string]string{}
	for _, entry := range in.Ledger.Entries() {
		for _, scope := range entry.Finalizers {
			t, needed, err := in.taskFor(ctx, upgrade, next, &entry, scope)
			if err != nil {
				return err
			}
			if needed {
				tasks = append(tasks, t)
				outgoing[entry.Name] = newestRunning(&entry)
			}
		}
	}
	pauses := upgrade.pauses(next, outgoing, in.Ledger)
	for {
		began := time.Now()
		if err := in.pause(ctx, pauses, upgrade.Pause); err != nil {
			return err
		}
		if err := in.drainWhenIdle(ctx, tasks); err != nil {
			return err
		}
		// If the sweep took so long that the pause may have expired, repeat it with a longer pause. The repeat has
		// little or nothing to patch, so it is quick.
		if time.Since(began) < upgrade.Pause/2 {
			break
		}
		upgrade.Pause *= 2
	}
	if err := in.forget(ctx, tasks); err != nil {
		return err
	}
	// Renewing the pause makes running engines read the ledger again. They then know that the scopes are gone, and
	// record each one again before they add its finalizer back.
	return in.pause(ctx, pauses, upgrade.Pause)
}

// newestRunning returns the revision by which a pause stops a rule. During a rollout that is the candidate, because
// the stable revision may be the one that the upgrade goes back to.
func newestRunning(entry *ledger.Entry) string {
	if entry.Rollout.IsActive() {
		return entry.Rollout.Candidate
	}
	return entry.GoodRevision
}

// taskFor returns the task for one finalizer scope, and whether the upgrade makes that task necessary.
func (in Instance) taskFor(
	ctx context.Context, upgrade Upgrade, next *rules.Set, entry *ledger.Entry, scope ledger.FinalizerScope,
) (task, bool, error) {
	if !slices.Contains([]string{source.ConfigMaps, ruleobject.Origin, ruleobject.TenantOrigin}, entry.Origin) {
		return task{}, false, nil
	}
	resource, served, err := resourceOf(ctx, in.Client, scope)
	if !served {
		return task{}, false, err
	}
	t := task{rule: entry.Name, scope: scope}
	// The upgrade changes no rule of a tenant. It can only stop serving tenants, or some namespaces.
	kept, everywhere := []string(nil), upgrade.Tenants
	if entry.Origin != ruleobject.TenantOrigin {
		kept, everywhere = managedAfter(next, entry, scope)
		everywhere = everywhere || keepsLastGood(upgrade, next, entry)
	}
	switch {
	case !everywhere && len(kept) == 0:
		return t, true, nil
	case !resource.Namespaced || everywhere && upgrade.Namespaces == nil:
		return t, false, nil
	case everywhere:
		kept = upgrade.Namespaces
	case upgrade.Namespaces != nil:
		kept = slices.DeleteFunc(kept, func(name string) bool { return !slices.Contains(upgrade.Namespaces, name) })
	}
	if scope.Namespace == "" {
		t.except = kept
	}
	return t, !slices.Contains(kept, scope.Namespace), nil
}

// managedAfter returns the namespaces in which one of the next rules will still manage a scope's finalizer.
func managedAfter(
	next *rules.Set, entry *ledger.Entry, scope ledger.FinalizerScope,
) (namespaces []string, everywhere bool) {
	for _, rule := range next.Rules {
		if rule.Finalizer == nil || !continues(rule, entry) && rule.Finalizer.Name != scope.Name {
			continue
		}
		for _, watched := range rule.Watch {
			if watched.Kind.GroupKind() == kindOf(scope).GroupKind() {
				namespaces = append(namespaces, watched.Namespaces...)
				everywhere = everywhere || watched.Namespaces == nil
			}
		}
	}
	return namespaces, everywhere
}

// continues reports whether a rule is the one of a ledger entry, under the same name or a new one.
func continues(rule *rules.Rule, entry *ledger.Entry) bool {
	return rule.Name == entry.Name || rule.Formerly == entry.Name
}

// keepsLastGood reports whether the rule's last good revision keeps running after the upgrade. It does if the next one
// is rolled out in steps, and if an error in another ConfigMap may hide the rule's next text.
func keepsLastGood(upgrade Upgrade, next *rules.Set, entry *ledger.Entry) bool {
	isStaged := func(rule *rules.Rule) bool { return continues(rule, entry) && rule.NeedsRollout(entry.Rule()) }
	if slices.ContainsFunc(next.Rules, isStaged) {
		return true
	}
	if slices.ContainsFunc(next.Invalid, func(invalid rules.Invalid) bool { return invalid.Name == entry.Name }) {
		return true
	}
	return len(next.Unreadable) > 0 && !strings.HasPrefix(entry.Source, source.FilePrefix(upgrade.Replace))
}

// pauses returns a pause for each rule that has an outgoing revision, or that an earlier attempt at an upgrade
// paused. A zero Pause lifts the earlier one.
func (u Upgrade) pauses(next *rules.Set, outgoing map[string]string, stored *ledger.Ledger) map[string]ledger.Pause {
	pauses := map[string]ledger.Pause{}
	add := func(name, revision string) {
		entry, _ := stored.Entry(name)
		isSame := func(r *rules.Rule) bool { return r.Name == name && r.Revision == revision }
		if u.servesObjectsOf(entry.Origin) || slices.ContainsFunc(next.Rules, isSame) {
			// The revision stays after the upgrade, so pausing it would also pause the new engine.
			revision = ""
		}
		pauses[name] = ledger.Pause{Revision: revision, Namespaces: u.Namespaces}
	}
	for name, pause := range stored.Pauses() {
		pauses[name] = ledger.Pause{}
		if time.Now().Before(pause.Until) {
			add(name, pause.Revision)
		}
	}
	for name, revision := range outgoing {
		add(name, revision)
	}
	return pauses
}

// servesObjectsOf reports whether an origin is one of Rule objects that the instance will run. An upgrade does not
// edit those.
func (u Upgrade) servesObjectsOf(origin string) bool {
	return origin == ruleobject.Origin && u.RuleObjects || origin == ruleobject.TenantOrigin && u.Tenants
}

func (in Instance) pause(ctx context.Context, pauses map[string]ledger.Pause, length time.Duration) error {
	var failures []error
	for rule, pause := range pauses {
		if pause.Revision != "" || pause.Namespaces != nil {
			pause.Until = time.Now().Add(length)
		}
		if err := in.Ledger.SetPause(ctx, rule, pause); err != nil {
			failures = append(failures, fmt.Errorf("pausing rule %s: %w", rule, err))
		}
	}
	return errors.Join(failures...)
}
