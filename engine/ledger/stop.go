package ledger

import (
	"context"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/rules"
)

// uninstallTime is how long after a stop the Pods of a Helm release may still start, on their way out.
const uninstallTime = 5 * time.Minute

// uninstall keeps an engine that starts from lifting a stop, until a time or until the chart is installed anew.
type uninstall struct {
	// Release is the UID of the chart's rule ConfigMap.
	Release types.UID `json:"release"`
	Until   time.Time `json:"until"`
}

// Stop tells the instance's live engines to put no finalizer back. It does
// nothing to an instance that has neither run nor been installed by the chart.
func (l *Ledger) Stop(ctx context.Context) error {
	release, err := l.release(ctx)
	if err == nil {
		err = l.Refresh(ctx)
	}
	var leaving uninstall
	if err == nil && release != "" {
		leaving = uninstall{release, time.Now().Add(uninstallTime).UTC()}
		_, err = l.EnsureIdentity(ctx)
	}
	if err != nil {
		return err
	}
	return l.modify(ctx, "", func(c *content) { c.stopped, c.uninstall = c.identity.ID != "", leaving })
}

// Stopped reports whether Stop was in force at the last Refresh or write.
func (l *Ledger) Stopped() bool { return l.state("").stopped }

// PlanLift says when an engine that starts now may undo Stop, and gives the function
// that does so. That leaves a later uninstall alone, and sends nothing unless Stopped.
func (l *Ledger) PlanLift(ctx context.Context) (at time.Time, lift func(context.Context) error, err error) {
	found := l.state("")
	lift = func(ctx context.Context) error {
		if !found.stopped {
			return nil
		}
		return l.modify(ctx, "", func(c *content) {
			if c.uninstall.Until.Equal(found.uninstall.Until) {
				c.stopped, c.uninstall = false, uninstall{}
			}
		})
	}
	if time.Now().Before(found.uninstall.Until) {
		var release types.UID
		if release, err = l.release(ctx); release == "" || release == found.uninstall.Release {
			at = found.uninstall.Until
		}
	}
	return at, lift, err
}

// release tells one installation of the chart from the next. It is empty if none can be seen.
func (l *Ledger) release(ctx context.Context) (types.UID, error) {
	list, err := kube.Fetch[metav1.PartialObjectMetadataList](ctx, l.client, kube.Request{
		Resource: kube.ConfigMaps(), Namespace: l.namespace,
		Query: url.Values{"labelSelector": {"app.kubernetes.io/name=windvane,helm.sh/chart," + rules.ConfigMapLabel + "=" + l.instance}},
	})
	switch {
	case err != nil && !apierrors.IsForbidden(err):
		return "", fmt.Errorf("looking for the instance's Helm release: %w", err)
	case len(list.Items) == 0:
		return "", nil
	}
	return list.Items[0].UID, nil
}
