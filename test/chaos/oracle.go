package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
)

// anchorChild shows which revision of the keeper runs.
const anchorChild = "ConfigMap/home/anchor-a"

// oracle compares a snapshot with what the rules ask for.
type oracle struct {
	*history
	serviceState
	objects snapshot
	keeper  keeper
	// expected holds the object references and record IDs that are allowed to exist.
	expected map[string]bool
	findings []string
}

// judge returns an error that lists every difference between the actual and the desired state.
func judge(past *history, f *fleet, objects snapshot, outside serviceState) error {
	o := &oracle{history: past, serviceState: outside, objects: objects, expected: map[string]bool{}}
	o.findings = o.violations
	o.findRevision()
	for _, parent := range objects.under("Widget/home/") {
		o.checkFinalizers(parent)
		if isKept(parent) {
			o.checkKept(parent)
		}
		if isRegistered(parent) {
			o.checkRegistered(parent)
		}
	}
	for _, gadget := range objects.under("Gadget/") {
		if isCustomer(gadget) {
			o.checkCustomer(gadget)
		}
	}
	checkFleet(o, f)
	o.checkEvents()
	o.checkHistory()
	o.checkLeaks()
	if len(o.findings) == 0 {
		return nil
	}
	slices.Sort(o.findings)
	return errors.New(strings.Join(o.findings, "\n"))
}

func isKept(parent object) bool {
	return parent.DeletionTimestamp == nil && parent.Labels["kept"] == "true" && parent.Spec.Enabled
}

func isRegistered(parent object) bool {
	return parent.DeletionTimestamp == nil && parent.Labels["registered"] == "true"
}

func isCustomer(gadget object) bool { return gadget.Labels["customer"] == "true" }

func (o *oracle) report(format string, values ...any) {
	o.findings = append(o.findings, fmt.Sprintf(format, values...))
}

func (o *oracle) compare(what, got, want string) {
	if got != want {
		o.report("wrong: %s is %q, want %q", what, got, want)
	}
}

func (o *oracle) findRevision() {
	o.keeper = o.keepers[len(o.keepers)-1]
	shown, err := strconv.Atoi(o.objects[anchorChild].field("revision"))
	if o.broken && err == nil && shown >= o.proven {
		o.keeper = o.keepers[shown]
	}
}

func (o *oracle) checkFinalizers(parent object) {
	if parent.DeletionTimestamp != nil {
		o.report("stuck: %s is held by %v", parent.Name, parent.Finalizers)
		return
	}
	var want []string
	if isRegistered(parent) {
		want = append(want, registrarFinalizer)
	}
	if o.hasSentry {
		want = append(want, sentryFinalizer)
	}
	o.compare("the list of finalizers of "+parent.Name, fmt.Sprint(slices.Sorted(slices.Values(parent.Finalizers))),
		fmt.Sprint(want))
}

func (o *oracle) checkKept(parent object) {
	value, legacy := parent.Spec.Value, ""
	if o.keeper.legacy {
		legacy = "present"
	}
	for _, part := range parent.Spec.Parts {
		o.wantChild(parent, "ConfigMap/home", part, map[string]string{
			"value":    value,
			"revision": strconv.Itoa(o.keeper.number),
			"legacy":   legacy,
		})
	}
	for _, gadget := range o.objects.under("Gadget/") {
		if gadget.Labels["group"] == parent.Spec.Group {
			o.wantChild(parent, "ConfigMap/away", gadget.Name, map[string]string{"value": gadget.Spec.Value})
		}
	}
	o.wantChild(parent, "Secret/home", "password", nil)
	if o.keeper.extra {
		o.wantChild(parent, "Role/home", "extra", map[string]string{"value": value})
	}
	target := "ConfigMap/home/target-" + parent.Name
	if parent.Spec.Patches {
		o.expected[target] = true
		o.compare(target, o.objects[target].field("value"), value)
	}

	reason := "Waiting"
	if settings, found := o.objects["ConfigMap/home/"+parent.Spec.Settings]; found {
		o.wantChild(parent, "ConfigMap/home", "tuned", map[string]string{"value": settings.field("value")})
		reason = "Reconciled"
		if parent.Spec.Squats {
			reason = "Conflict"
		}
	}
	// A pass that stops early need not prune.
	if reason != "Reconciled" {
		o.expected[target] = true
		for _, ref := range o.objects.keptFor(parent) {
			o.expected[ref] = true
		}
	}
	o.compare("status.value of "+parent.Name, parent.Status.Value, value)
	o.wantCondition(parent, "Kept", reason)
}

func (o *oracle) checkRegistered(parent object) {
	id := parent.Status.Record
	o.expected[id] = true
	owner := cmp.Or(o.restoredFrom[parent.UID], parent.UID)
	if want := (record{Owner: owner, Value: parent.Spec.Value}); o.records[id] != want {
		o.report("undelivered: record %q of %s is %+v, want %+v", id, parent.Name, o.records[id], want)
	}
	o.wantChild(parent, "ServiceAccount/away", "ticket", map[string]string{
		"value":    parent.Spec.Value,
		"revision": strconv.Itoa(o.registrar),
	})
	o.compare("status.edit of "+parent.Name, parent.Status.Edit, parent.Annotations["edit"])
	o.wantCondition(parent, "Registered", "Reconciled")
}

func (o *oracle) checkCustomer(customer object) {
	o.wantChild(customer, "Secret/away", "password", nil)
	if !o.typo {
		o.wantChild(customer, "ConfigMap/home", "quota", map[string]string{"value": customer.Spec.Value})
	}
}

// checkEvents checks that the service has heard of every event, and of each object's in order. The name of an event is
// its type, the object's UID and, for an edit, the new value.
func (o *oracle) checkEvents() {
	for name, at := range o.happened {
		if !slices.Contains(o.events, name) && at.After(o.lastGap) {
			o.report("lost: the event %q of %sand no gap has been reported since", name, at.Format(clock))
		}
	}
	newest := map[string]time.Time{}
	for _, name := range o.events {
		uid := strings.Fields(name)[1]
		switch at, known := o.happened[name]; {
		case !known:
			o.report("invented: the event %q", name)
		case at.After(newest[uid]):
			newest[uid] = at
		case at.After(o.lastGap):
			o.report("overtaken: the event %q came after a later one", name)
		}
	}
}

func (o *oracle) wantCondition(parent object, conditionType, reason string) {
	var got string
	if condition := meta.FindStatusCondition(parent.Status.Conditions, conditionType); condition != nil {
		got = fmt.Sprint(condition.Reason, " at generation ", condition.ObservedGeneration)
	}
	o.compare("condition "+conditionType+" of "+parent.Name, got,
		fmt.Sprint(reason, " at generation ", parent.Generation))
}

func (o *oracle) wantChild(parent object, scope, suffix string, fields map[string]string) {
	var owner types.UID
	ref := scope + "/" + parent.Name + "-" + suffix
	if o.objects[ref].Namespace == parent.Namespace {
		owner = parent.UID
	}
	o.wantMarked(ref, owner, fields)
}

// wantMarked checks that a child exists, with the engine's marks, these fields, and this owner or none.
func (o *oracle) wantMarked(ref string, owner types.UID, fields map[string]string) {
	o.expected[ref] = true
	child, found := o.objects[ref]
	if !found || child.DeletionTimestamp != nil {
		o.report("missing: %s", ref)
		return
	}
	for name, want := range fields {
		o.compare(name+" of "+ref, child.field(name), want)
	}
	if child.Labels["windvane.dev/instance"] == "" || child.Annotations["windvane.dev/mark"] == "" {
		o.report("unmarked: %s", ref)
	}
	var owners string
	for _, reference := range child.OwnerReferences {
		owners += string(reference.UID)
	}
	o.compare("the owner of "+ref, owners, string(owner))
}

func (o *oracle) checkHistory() {
	for ref, version := range o.foreign {
		o.expected[ref] = true
		if o.objects[ref].ResourceVersion != version {
			o.report("touched: the foreign %s was written or deleted", ref)
		}
	}
	for ref, child := range o.steady {
		if o.objects[ref].UID != child.UID {
			o.report("pruned: %s was deleted, though nobody asked for that", ref)
		}
		o.compare("the password in "+ref, o.objects[ref].field("password"), child.field("password"))
	}
	for ref, uid := range o.noted {
		if child := o.objects[ref]; child.UID == uid && child.field("note") == "" {
			o.report("touched: %s lost another's annotation", ref)
		}
	}
}

func (o *oracle) checkLeaks() {
	for ref, found := range o.objects {
		switch {
		case o.expected[ref], isInput(ref):
		case strings.HasPrefix(found.Name, "target-"):
			o.compare("the reverted "+ref, found.field("value"), "original")
		default:
			o.report("leaked: %s", ref)
		}
	}
	for id, found := range o.records {
		if !o.expected[id] && !o.replaced[found.Owner] {
			o.report("leaked: record %s %+v", id, found)
		}
	}
}

// tally returns the expected count of each rule, for a snapshot that the oracle has accepted.
func tally(past *history, objects snapshot) map[string]count {
	parents := objects.under("Widget/home/")
	var kept, registered count
	for _, parent := range parents {
		if isKept(parent) {
			kept.Objects++
			kept.Children += len(objects.keptFor(parent))
			switch meta.FindStatusCondition(parent.Status.Conditions, "Kept").Reason {
			case "Waiting":
				kept.Waiting++
			case "Conflict":
				kept.Failing++
			}
		}
		if isRegistered(parent) {
			registered.Objects++
			registered.Children++
		}
	}
	counts := map[string]count{"keeper": kept, "registrar": registered}
	counts["customers"] = count{
		Objects: len(objects.under("Gadget/home/customer-")), Children: len(objects.childrenOf("customer")),
	}
	counts["notifier"] = count{Objects: len(objects.under("Gadget/home/notice-"))}
	if past.hasSentry {
		counts["sentry"] = count{Objects: len(parents)}
	}
	return counts
}

// keptFor returns the objects whose names show that they may be the keeper's children of a parent.
func (s snapshot) keptFor(parent object) (refs []string) {
	for ref, child := range s {
		if strings.HasPrefix(child.Name, parent.Name+"-") && !strings.HasPrefix(ref, "ServiceAccount/") {
			refs = append(refs, ref)
		}
	}
	return refs
}
