package live

import (
	"cmp"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/process/wakeup"
)

const (
	// reviewInterval is the first pause between the SelfSubjectAccessReviews that ask whether a missing permission has
	// been granted.
	reviewInterval = 2 * time.Second
	// denialTTL is how long a permission counts as missing after a pass last needed it. It is longer than the
	// longest backoff, so a parent that keeps retrying keeps the denial alive.
	denialTTL = 150 * time.Second
	// maxDenials bounds the number of permissions that one rule polls for.
	maxDenials = 16
)

// denial is a permission that an identity was refused.
type denial struct {
	conn       *clusters.Connection
	permission kube.Permission
	// byAuthorizer is true if the refusal itself says that the permission is missing.
	byAuthorizer bool
}

// deniedPermissions tracks the permissions that a rule lacks. Admission webhooks and quotas answer 403 too, so a
// denial counts only after an access review has confirmed that authorization is the cause.
type deniedPermissions struct {
	group *watchGroup

	mu sync.Mutex
	// lastDenied holds when each permission was last refused. The time is zero until a review confirms the denial.
	lastDenied map[denial]time.Time
}

// add notes a 403, and starts to poll for the permission if it is new.
func (p *deniedPermissions) add(d denial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, known := p.lastDenied[d]
	switch {
	case !known && len(p.lastDenied) < maxDenials && p.group.ctx.Err() == nil:
		p.lastDenied[d] = time.Time{}
		p.group.running.Go(func() { p.poll(d) })
	case !last.IsZero():
		p.lastDenied[d] = time.Now()
	}
}

// poll reviews a permission until it is granted, or until no pass has needed it for denialTTL.
func (p *deniedPermissions) poll(d denial) {
	ctx := p.group.ctx
	backoff := kube.Backoff{First: reviewInterval, Factor: pollFactor}
	for started := time.Now(); ctx.Err() == nil; wakeup.Sleep(ctx, backoff.Next()) {
		allowed, err := d.conn.Client.Allowed(ctx, d.permission)
		// If the identity may not even ask for a review, the refusal's own word has to do.
		answered := err == nil || apierrors.IsForbidden(err) && d.byAuthorizer
		confirmed, finished := p.update(d, started, answered, allowed)
		if confirmed {
			p.group.onHealthChange()
		}
		if confirmed && finished {
			p.group.retryBlocked()
		}
		if finished {
			return
		}
	}
}

// update applies the result of one review. It reports whether this or an earlier review has confirmed the denial,
// and whether the denial has been dropped.
func (p *deniedPermissions) update(d denial, started time.Time, answered, allowed bool) (confirmed, finished bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if answered && !allowed && p.lastDenied[d].IsZero() {
		p.lastDenied[d] = time.Now()
	}
	last := p.lastDenied[d]
	finished = allowed || time.Since(cmp.Or(last, started)) > denialTTL
	if finished {
		delete(p.lastDenied, d)
	}
	return !last.IsZero(), finished
}

// err names one permission that is confirmed to be missing, or returns nil.
func (p *deniedPermissions) err() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for d, last := range p.lastDenied {
		if !last.IsZero() {
			err = firstByText(err, errors.New("cannot "+d.permission.String()))
		}
	}
	return err
}

// noteDenial starts to track the permission behind an error, if that is a 403 which may be the rule's fault. One for
// a terminating namespace is not, and neither is one for a kind that a parent chose. creates says that the request
// was a server-side apply that needed the permission to create as well as to patch.
func (c *RuleCache) noteDenial(conn *clusters.Connection, err error, creates bool) {
	refusal, ok := errors.AsType[*kube.DeniedError](err)
	if !ok || c.group.driver.Load() == nil {
		return
	}
	permission := refusal.Permission
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || c.children.isComputedKind(conn, permission) {
		return
	}
	c.denied.add(denial{conn: conn, permission: permission, byAuthorizer: refusal.ByAuthorizer()})
	if creates && permission.Verb == "patch" {
		permission.Verb = "create"
		c.denied.add(denial{conn: conn, permission: permission})
	}
}
