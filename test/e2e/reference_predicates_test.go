package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/test/harness"
)

// predicateLog compares what the rules of examples/tenant-predicates have logged with what they should have.
type predicateLog struct {
	*harness.Test
	engine *harness.Engine
	want   []string
}

var predicateLine = regexp.MustCompile(`"([a-z-]+ (?:added|modified|deleted|generic) [a-z]+)"`)

// admit expects one more log line from each of these rules, and waits until the log holds exactly the lines expected so
// far.
func (p *predicateLog) admit(event, name, rules string) {
	for _, rule := range strings.Fields(rules) {
		p.want = append(p.want, rule+" "+event+" "+name)
	}
	p.Eventually(fmt.Sprintf("%q to admit %s %s", rules, event, name), p.check)
}

func (p *predicateLog) check() error {
	var got []string
	for _, match := range predicateLine.FindAllStringSubmatch(p.engine.Log(), -1) {
		got = append(got, match[1])
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(p.want)), slices.Sorted(slices.Values(got))); diff != "" {
		return fmt.Errorf("the log lacks (-) and has too much (+):\n%s", diff)
	}
	return nil
}

func newPredicateLog(t *testing.T, crdEdits ...string) *predicateLog {
	t.Parallel()
	h := suite.Test(t)
	h.Apply(referenceFile(h, "tenant-predicates/crds.yaml", append(crdEdits, "tenancy.example.com", "$GROUP")...))
	// The service accounts of other tests have no labels of this test's group.
	rules := referenceFile(h, "tenant-predicates/rule.yaml", "tenancy.example.com", "$GROUP", "example.com/", "$GROUP/")
	return &predicateLog{Test: h, engine: h.Run(rules)}
}

func TestTenantPredicatesAdmitExactlyTheirEvents(t *testing.T) {
	p := newPredicateLog(t)
	p.settingsAndMetadata()
	p.labels()
	p.names()
	p.owners()
	p.serviceAccounts()
	p.Settle()
	p.Must(p.check())
}

// predicatesOfEveryTenant names the rules whose predicates accept every added and deleted event.
const predicatesOfEveryTenant = " tenant-count-changed labels-updated metadata-updated"

// predicateChange is a merge patch, and the rules that admit it.
type predicateChange struct{ patch, rules string }

func (p *predicateLog) change(ref string, changes []predicateChange, subresources ...string) {
	_, name, _ := strings.Cut(ref, "/")
	for _, change := range changes {
		p.Patch(ref, change.patch, subresources...)
		p.admit("modified", name, change.rules)
	}
}

// request causes a generic event by setting the requested-at annotation, which is also a modified event.
func (p *predicateLog) request(ref, modified, generic string) {
	_, name, _ := strings.Cut(ref, "/")
	p.Patch(ref, fmt.Sprintf(`metadata: {annotations: {windvane.dev/requested-at: "%d"}}`, len(p.want)))
	for _, rule := range strings.Fields(modified) {
		p.want = append(p.want, rule+" modified "+name)
	}
	p.admit("generic", name, generic)
}

func (p *predicateLog) settingsAndMetadata() {
	p.Put("Tenant/solar", `spec: {administrators: [{kind: User, name: a}]}`)
	p.admit("added", "solar", predicatesOfEveryTenant)
	p.change("Tenant/solar", []predicateChange{
		{`spec: {description: panels}`, ""},
		{`spec: {admission: {}}`, ""},
		{`spec: {admission: {webhook: {timeout: 5}}}`, "settings-changed"},
		{`spec: {admission: {webhook: {timeout: 6}}}`, "settings-changed"},
		{`spec: {administrators: [{kind: User, name: a, roles: [view]}]}`, "settings-changed"},
		{`spec: {impersonation: {user: b}}`, "settings-changed"},
		{`spec: {impersonation: null}`, "settings-changed"},
		{`metadata: {annotations: {note: a}}`, "metadata-updated"},
		{`metadata: {annotations: {$GROUP/reconcile: a}}`, "metadata-updated reconcile-requested"},
		{`metadata: {annotations: {note: b}}`, "metadata-updated"},
		{`metadata: {annotations: {$GROUP/reconcile: b}}`, "metadata-updated reconcile-requested"},
		{`metadata: {annotations: {$GROUP/reconcile: ""}}`, "metadata-updated"},
		{`metadata: {annotations: {$GROUP/reconcile: null}}`, "metadata-updated"},
		{`metadata: {annotations: {$GROUP/reconcile: b}}`, "metadata-updated reconcile-requested"},
	})
	p.request("Tenant/solar", "metadata-updated", "")
	p.Delete("Tenant/solar")
	p.admit("deleted", "solar", predicatesOfEveryTenant)

	p.Put("Tenant/tide", `metadata: {annotations: {$GROUP/reconcile: a}}`)
	p.admit("added", "tide", predicatesOfEveryTenant)
}

func (p *predicateLog) labels() {
	const updated = " labels-updated metadata-updated"
	p.Put("Tenant/wind", `metadata: {labels: {team: "", tier: gold}}`)
	p.admit("added", "wind", "label-present labels-matching"+predicatesOfEveryTenant)
	p.change("Tenant/wind", []predicateChange{
		{`spec: {description: mills}`, "labels-matching"},
		{`metadata: {labels: {tier: silver}}`, updated},
		{`metadata: {labels: {team: null}}`, "label-present" + updated},
		{`metadata: {labels: {team: a}}`, "label-present" + updated},
		{`metadata: {labels: {team: b}}`, "label-present" + updated},
		{`metadata: {labels: {tier: gold}}`, "labels-matching" + updated},
	})
	p.request("Tenant/wind", "labels-matching metadata-updated", "labels-matching")
	p.Delete("Tenant/wind")
	p.admit("deleted", "wind", "label-present labels-matching"+predicatesOfEveryTenant)
}

func (p *predicateLog) names() {
	p.Put("Tenant/oil", "")
	p.admit("added", "oil", "names-matching"+predicatesOfEveryTenant)
	p.change("Tenant/oil", []predicateChange{{`spec: {description: wells}`, "names-matching"}})
	p.request("Tenant/oil", "names-matching metadata-updated", "names-matching")
	p.Delete("Tenant/oil")
	p.admit("deleted", "oil", "names-matching"+predicatesOfEveryTenant)
}

func (p *predicateLog) owners() {
	const rule = "status-owners-changed"
	p.Put("Tenant/coal", "")
	p.admit("added", "coal", predicatesOfEveryTenant)
	p.change("Tenant/coal", []predicateChange{
		{`status: {owners: []}`, ""},
		{`status: {owners: [{kind: User, name: a}, {kind: User, name: b}]}`, rule},
		{`status: {owners: [{kind: User, name: a, roles: [admin]}, {kind: User, name: b}]}`, ""},
		{`status: {owners: [{kind: User, name: b}, {kind: User, name: a}]}`, rule},
		{`status: {owners: [{kind: Group, name: b}, {kind: User, name: a}]}`, rule},
	}, "status")
	p.request("Tenant/coal", "metadata-updated", rule)
	p.Delete("Tenant/coal")
	p.admit("deleted", "coal", rule+predicatesOfEveryTenant)
}

func (p *predicateLog) serviceAccounts() {
	const rule = "promoted-service-account"
	for _, account := range []struct{ name, labels, rules string }{
		{"plain", `{}`, ""},
		{"denied", `{$GROUP/owner: "false"}`, ""},
		{"owner", `{$GROUP/owner: "true"}`, rule},
		{"promoted", `{$GROUP/promoted: "true"}`, rule},
	} {
		ref := "ServiceAccount/" + account.name
		p.Put(ref, "metadata: {labels: "+account.labels+"}")
		p.admit("added", account.name, account.rules)
		p.request(ref, "", "")
		p.Delete(ref)
		p.admit("deleted", account.name, account.rules)
	}
	p.Put("ServiceAccount/robot", "")
	p.change("ServiceAccount/robot", []predicateChange{
		{`metadata: {labels: {other: "true"}}`, ""},
		{`metadata: {labels: {$GROUP/owner: "true"}}`, rule},
		{`metadata: {labels: {$GROUP/promoted: "false"}}`, rule},
		{`metadata: {labels: {$GROUP/owner: null}}`, rule},
	})
}

// The server drops the status of a new object, unless its kind has no status subresource.
func TestTenantPredicatesAdmitATenantAddedWithOwners(t *testing.T) {
	p := newPredicateLog(t, "      subresources: {status: {}}\n", "")
	p.Put("Tenant/peat", `status: {owners: [{kind: User, name: a}]}`)
	p.admit("added", "peat", "status-owners-changed"+predicatesOfEveryTenant)
}
