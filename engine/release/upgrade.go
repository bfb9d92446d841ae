package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// Upgrade is a change of one rule ConfigMap, and perhaps of the instance's permissions, that is about to be made.
type Upgrade struct {
	// Namespace and Instance say whose ConfigMaps hold the rules.
	Namespace, Instance string
	// Replace names the ConfigMap that will hold what the ConfigMap With holds now.
	Replace, With string
	// Namespaces are those to which the instance will be confined, or nil.
	Namespaces []string
	// Pause is how long an outgoing revision is kept from putting its finalizers back.
	Pause time.Duration
}

// Prepare takes off the finalizers that the rules will no longer look after once the upgrade is made, and pauses the
// revisions that would put them back. If the upgrade never comes, those resume by themselves.
// It changes nothing if the incoming rules have errors.
func (in Instance) Prepare(ctx context.Context, upgrade Upgrade) error {
	next, err := upgrade.nextRules(ctx, in.Client)
	if err != nil {
		return err
	}
	var tasks []task
	outgoing := map[string]string{}
	for _, entry := range in.Ledger.Entries() {
		for _, hold := range entry.Finalizers {
			t, needed, err := in.plan(ctx, upgrade, next, &entry, hold)
			if err != nil {
				return err
			}
			if needed {
				tasks, outgoing[entry.Name] = append(tasks, t), entry.GoodRevision
			}
		}
	}
	pauses := upgrade.pauses(next, outgoing, in.Ledger.Pauses(), time.Now())
	for {
		began := time.Now()
		if err := in.pause(ctx, pauses, upgrade.Pause); err != nil {
			return err
		}
		if err := in.drainAtRest(ctx, tasks); err != nil {
			return err
		}
		// A long sweep uses up the pause. The next has nothing to patch, and so is short.
		if time.Since(began) < upgrade.Pause/2 {
			break
		}
		upgrade.Pause *= 2
	}
	if err := in.forget(ctx, tasks); err != nil {
		return err
	}
	// A new pause makes live engines read the ledger again, so that they record a finalizer before they put it back.
	return in.pause(ctx, pauses, upgrade.Pause)
}

// plan says what must be done about one hold, if anything.
func (in Instance) plan(ctx context.Context, upgrade Upgrade, next *rules.Set, entry *ledger.Entry, hold ledger.FinalizerScope) (task, bool, error) {
	if entry.Origin != source.ConfigMaps {
		return task{}, false, nil
	}
	resource, served, err := resourceOf(ctx, in.Client, hold)
	if !served {
		return task{}, false, err
	}
	t := task{rule: entry.Name, hold: hold}
	kept, everywhere := keptIn(next, entry, hold)
	if mayRunOn(upgrade, next, entry) {
		everywhere = true
	}
	switch {
	case !everywhere && len(kept) == 0:
		return t, true, nil
	case !resource.Namespaced || everywhere && upgrade.Namespaces == nil:
		return t, false, nil
	case everywhere:
		kept = upgrade.Namespaces
	case upgrade.Namespaces != nil:
		kept = slices.DeleteFunc(kept, func(namespace string) bool { return !slices.Contains(upgrade.Namespaces, namespace) })
	}
	if hold.Namespace == "" {
		t.spared = kept
	}
	return t, !slices.Contains(kept, hold.Namespace), nil
}

// keptIn says where one of the next rules will look after a hold's objects.
func keptIn(next *rules.Set, entry *ledger.Entry, hold ledger.FinalizerScope) (namespaces []string, everywhere bool) {
	for _, rule := range next.Rules {
		if rule.Finalizer == nil || rule.Name != entry.Name && rule.Formerly != entry.Name && rule.Finalizer.Name != hold.Name {
			continue
		}
		for _, watched := range rule.Watch {
			if watched.Kind.GroupKind() == kindOf(hold).GroupKind() {
				namespaces, everywhere = append(namespaces, watched.Namespaces...), everywhere || watched.Namespaces == nil
			}
		}
	}
	return namespaces, everywhere
}

// mayRunOn reports whether a mistake in another ConfigMap hides the rule, whose last good revision then runs on.
func mayRunOn(upgrade Upgrade, next *rules.Set, entry *ledger.Entry) bool {
	if slices.ContainsFunc(next.Invalid, func(invalid rules.Invalid) bool { return invalid.Name == entry.Name }) {
		return true
	}
	return len(next.Unreadable) > 0 && !strings.HasPrefix(entry.Source, source.FilePrefix(upgrade.Replace))
}

// pauses gives the pause of each rule that has an outgoing revision, or that an earlier attempt paused. One that holds nothing back is to be lifted.
func (u Upgrade) pauses(next *rules.Set, outgoing map[string]string, earlier map[string]ledger.Pause, now time.Time) map[string]ledger.Pause {
	pauses := map[string]ledger.Pause{}
	plan := func(name, revision string) {
		if slices.ContainsFunc(next.Rules, func(r *rules.Rule) bool { return r.Name == name && r.Revision == revision }) {
			revision = ""
		}
		pauses[name] = ledger.Pause{Revision: revision, Namespaces: u.Namespaces}
	}
	for name, pause := range earlier {
		if pauses[name] = (ledger.Pause{}); now.Before(pause.Until) {
			plan(name, pause.Revision)
		}
	}
	for name, revision := range outgoing {
		plan(name, revision)
	}
	return pauses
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
