package ledger

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/rules"
)

// uninstallTime is how long after a stop the Pods of a Helm release that is being uninstalled may still start.
const uninstallTime = 5 * time.Minute

// uninstall records that a Helm release is being uninstalled. An engine that starts may not lift the stop before
// Until, unless the chart has been installed again.
type uninstall struct {
	// Release is the UID of the chart's rule ConfigMap.
	Release types.UID `json:"release"`
	Until   time.Time `json:"until"`
}

// Stop sets the stop flag, which tells the instance's running engines to stop work, so that they add no finalizer
// back. It does nothing if the instance has neither run nor been installed by the chart.
func (l *Ledger) Stop(ctx context.Context) error {
	release, err := l.helmRelease(ctx)
	if err == nil {
		err = l.Refresh(ctx)
	}
	var leaving uninstall
	if err == nil && release != "" {
		leaving = uninstall{Release: release, Until: time.Now().Add(uninstallTime).UTC()}
		_, err = l.EnsureIdentity(ctx)
	}
	if err != nil {
		return err
	}
	return l.store.modify(ctx, instanceKey, func(c *content) {
		c.stopped = c.identity.ID != ""
		c.uninstall = leaving
	})
}

// Stopped reports whether the stop flag was set at the last Refresh or write.
func (l *Ledger) Stopped() bool { return l.store.get(instanceKey).stopped }

// PlanLift returns the earliest time at which an engine that starts now may clear the stop flag, and a function that
// clears it. The function sends no request if the flag is not set, and does not clear the stop of a later uninstall.
func (l *Ledger) PlanLift(ctx context.Context) (at time.Time, lift func(context.Context) error, err error) {
	found := l.store.get(instanceKey)
	lift = func(ctx context.Context) error {
		if !found.stopped {
			return nil
		}
		return l.store.modify(ctx, instanceKey, func(c *content) {
			if c.uninstall.Until.Equal(found.uninstall.Until) {
				c.stopped, c.uninstall = false, uninstall{}
			}
		})
	}
	if !time.Now().Before(found.uninstall.Until) {
		return at, lift, nil
	}
	release, err := l.helmRelease(ctx)
	if release == "" || release == found.uninstall.Release {
		at = found.uninstall.Until
	}
	return at, lift, err
}

// helmRelease returns the UID of the chart's rule ConfigMap, which differs for each installation. It is empty if
// there is no such ConfigMap, or no permission to list them.
func (l *Ledger) helmRelease(ctx context.Context) (types.UID, error) {
	selector := "app.kubernetes.io/name=windvane,helm.sh/chart," + rules.ConfigMapLabel + "=" + l.store.instance
	configMaps := l.client.DynamicFor(kube.ConfigMaps(), l.store.namespace)
	list, err := configMaps.List(ctx, metav1.ListOptions{LabelSelector: selector})
	switch {
	case err != nil && !apierrors.IsForbidden(err):
		return "", fmt.Errorf("looking for the instance's Helm release: %w", err)
	case err != nil, len(list.Items) == 0:
		return "", nil
	}
	return list.Items[0].GetUID(), nil
}
