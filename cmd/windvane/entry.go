package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/ledger"
)

// openEntry reads the ledger of an instance in the namespace of -n, and returns it with the entry of one rule.
func (c *connection) openEntry(ctx context.Context, instance, rule string) (*ledger.Ledger, ledger.Entry, error) {
	_, stored, err := c.openLedger(ctx, instance)
	if err != nil {
		return nil, ledger.Entry{}, err
	}
	entry, found := stored.Entry(rule)
	if !found {
		err = noSuchRule(types.NamespacedName{Namespace: c.namespace(), Name: instance}, rule)
	}
	return stored, entry, err
}

func noSuchRule(instance types.NamespacedName, rule string) error {
	return fmt.Errorf("the instance %s in namespace %s has no rule %q; windvane status lists its rules",
		instance.Name, instance.Namespace, rule)
}
