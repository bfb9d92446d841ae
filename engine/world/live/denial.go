package live

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
)

const (
	// reviewTime is how often the server is asked whether a missing right has been granted.
	reviewTime = 2 * time.Second
	// denialLife is how long a right counts as missing after a pass last needed it. It outlasts the longest backoff.
	denialLife = 150 * time.Second
	maxDenials = 16
)

// denial is a right that an identity was refused. World.denials holds when
// that last happened, or zero until a review has shown that RBAC is the cause.
type denial struct {
	link  *clusters.Connection
	right kube.Permission
}

// noteDenial looks into a 403. Admission and quotas answer 403 too, and do not make a rule Forbidden.
// Nor does a kind that an object has chosen.
func (w *RuleCache) noteDenial(link *clusters.Connection, err error, creates bool) {
	refusal, ok := errors.AsType[*kube.DeniedError](err)
	if !ok || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || w.driver.Load() == nil || w.chosen(link, refusal.Permission) {
		return
	}
	permissions := []kube.Permission{refusal.Permission}
	if creates && refusal.Permission.Verb == "patch" {
		permissions = append(permissions, refusal.Permission)
		permissions[1].Verb = "create"
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, right := range permissions {
		d := denial{link, right}
		if last, known := w.denials[d]; !known && len(w.denials) < maxDenials && w.ctx.Err() == nil {
			w.denials[d] = time.Time{}
			w.running.Go(func() { w.review(d) })
		} else if !last.IsZero() {
			w.denials[d] = time.Now()
		}
	}
}

// chosen reports whether a right is about a kind that the rule writes only because an object names it.
func (w *RuleCache) chosen(link *clusters.Connection, right kube.Permission) bool {
	return slices.ContainsFunc(w.lookouts(), func(l *lookout) bool {
		if !l.chosen || !l.recorded.Load() || l.kind.Group != right.Group {
			return false
		}
		resource, err := link.Client.Resource(w.ctx, l.kind)
		return err == nil && resource.Plural == right.Resource
	})
}

// review follows a denial until the right is there, or no longer needed.
func (w *RuleCache) review(d denial) {
	for confirmed, began := false, time.Now(); w.ctx.Err() == nil; {
		allowed, err := d.link.Client.Allowed(w.ctx, d.right)
		if refusal, ok := errors.AsType[*kube.DeniedError](err); ok && refusal.Permission.Verb == "impersonate" {
			err = nil
		}
		w.mu.Lock()
		if err == nil && !allowed && !confirmed {
			w.denials[d], confirmed = time.Now(), true
		}
		if confirmed {
			began = w.denials[d]
		}
		over := allowed || time.Since(began) > denialLife
		if over {
			delete(w.denials, d)
		}
		w.mu.Unlock()
		if confirmed {
			w.changed()
		}
		if over {
			if confirmed {
				w.recovered()
			}
			return
		}
		select {
		case <-time.After(reviewTime):
		case <-w.ctx.Done():
		}
	}
}
