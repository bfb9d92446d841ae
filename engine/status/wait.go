package status

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/process/leader"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

const (
	pollInterval = 500 * time.Millisecond
	// quietPeriod is how long a verdict must stand. It is longer than an engine takes to publish that it has seen an
	// edit of a rule's file or of an object.
	quietPeriod = 2500 * time.Millisecond
)

// Waiter waits for an instance to reach a goal.
type Waiter struct {
	Client   *kube.Client
	Instance types.NamespacedName
	Goal     Goal

	// finalSince is when the verdict became final, or zero, and renewedAt the Lease's last renewal at that time.
	finalSince, renewedAt time.Time
	wasSettled            bool
}

// Wait polls until the goal is met, until it cannot be met without a person, or until ctx is done. It returns the last
// status that it read, which may be nil, and the verdict on that. Only a missing permission or credential is an error.
func (w *Waiter) Wait(ctx context.Context) (last *Instance, verdict Verdict, _ error) {
	verdict.addPending("the API server has not answered")
	for {
		in, next, err := w.poll(ctx)
		switch {
		case ctx.Err() != nil:
			return last, verdict, nil
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return last, verdict, err
		case err != nil:
			verdict, w.finalSince = Verdict{Pending: []string{err.Error()}}, time.Time{}
		default:
			last, verdict = in, next
			if verdict.isFinal() {
				return last, verdict, nil
			}
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
}

// poll reads the status once. Its verdict is final only if the status is known to be up to date.
func (w *Waiter) poll(ctx context.Context) (*Instance, Verdict, error) {
	in, err := Read(ctx, w.Client, w.Instance.Namespace, w.Instance.Name)
	if err != nil {
		return nil, Verdict{}, err
	}
	verdict := w.Goal.judge(in)
	if verdict.isFinal() && in.ConfigMaps != "" {
		err = w.checkConfigMaps(ctx, in, &verdict)
	}
	if !verdict.isFinal() {
		w.finalSince = time.Time{}
		return in, verdict, err
	}
	return in, verdict, errors.Join(err, w.checkQuiet(ctx, &verdict))
}

// checkConfigMaps makes the verdict outdated if the engine has not read the rule ConfigMaps as they are now.
func (w *Waiter) checkConfigMaps(ctx context.Context, in *Instance, verdict *Verdict) error {
	configMaps, err := list(ctx, w.Client, in.Namespace, rules.ConfigMapLabel+"="+in.Name)
	var files []rules.File
	for i := range configMaps {
		files = append(files, source.FilesOf(&configMaps[i])...)
	}
	if DigestOf(files) != in.ConfigMaps {
		verdict.addOutdated("the engine has not read the last edit of its rule ConfigMaps")
	}
	return err
}

// checkQuiet makes a final verdict outdated until it has stood for quietPeriod, with a leader alive in that time that
// has published what it has seen itself.
func (w *Waiter) checkQuiet(ctx context.Context, verdict *Verdict) error {
	renewal, err := leader.LastRenewal(ctx, w.Client, w.Instance.Namespace, w.Instance.Name)
	if w.finalSince.IsZero() || w.wasSettled != verdict.Settled() {
		w.finalSince, w.renewedAt, w.wasSettled = time.Now(), renewal.Time, verdict.Settled()
	}
	switch {
	case renewal.Resuming:
		w.finalSince = time.Time{}
		verdict.addOutdated("a new leader has not been through all objects yet")
	case time.Since(w.finalSince) < quietPeriod:
		verdict.addOutdated("the status has not stood for %s yet", quietPeriod)
	case !renewal.Time.IsZero() && renewal.Time.Equal(w.renewedAt):
		verdict.addOutdated("no engine has renewed the lease since %s", renewal.Time.Local().Format(time.RFC3339))
	}
	return err
}
