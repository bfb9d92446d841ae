package queue

import "slices"

// tenantShare is the number of workers for each item that a tenant may have in flight.
const tenantShare = 4

// tenantQueue joins the rules of one tenant, so that it cannot get more workers by having more rules.
type tenantQueue struct {
	rules    []*ruleQueue
	inFlight int
}

func (q *Queue) joinTenant(r *ruleQueue) {
	namespace := r.id.Tenant()
	if namespace == "" {
		return
	}
	if q.tenants[namespace] == nil {
		q.tenants[namespace] = &tenantQueue{}
	}
	r.tenant = q.tenants[namespace]
	r.tenant.rules = append(r.tenant.rules, r)
}

func (q *Queue) leaveTenant(r *ruleQueue) {
	if r.tenant == nil {
		return
	}
	r.tenant.rules = slices.DeleteFunc(r.tenant.rules, func(other *ruleQueue) bool { return other == r })
	if len(r.tenant.rules) == 0 {
		delete(q.tenants, r.id.Tenant())
	}
}

func (q *Queue) isAtTenantLimit(r *ruleQueue) bool {
	return r.tenant != nil && r.tenant.inFlight >= max(1, q.workers/tenantShare)
}

// countForTenant notes that an item of a rule has started or finished, which may stop or free the tenant's other rules.
// The rule itself is put in order first, because a heap can mend only one changed element at a time.
func (q *Queue) countForTenant(r *ruleQueue, change int) {
	if r.tenant == nil {
		return
	}
	r.tenant.inFlight += change
	q.reorder(r)
	for _, other := range r.tenant.rules {
		q.reorder(other)
	}
}
