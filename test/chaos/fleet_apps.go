package chaos

import (
	"encoding/json"
	"fmt"
	"strings"

	"windvane.dev/windvane/test/controlplane"
)

// fixedApps always match, and only their values change. They are more than maxUnready, so they stop a bad release.
func fixedApps() []string { return []string{"app0", "app1", "app2", "app3"} }

// mobileApps come and go. The last of them is older than the rule, until it is created again.
func mobileApps() []string { return []string{"app4", "app5", "app6"} }

// oldApp is older than the rule, and is never deleted.
const oldApp = "app7"

// appNames lists the mobile apps first, so that one of them is likely to be named in the marks of shared children.
func appNames() []string { return append(append(mobileApps(), fixedApps()...), oldApp) }

// app is a Widget of the fleet, as the steps write it.
type app struct {
	name     string
	selected bool
	spec     spec
	// old means that it was there before the rule first ran.
	old bool
	// disturbed means that it may have left a rollout, or may have failed before one reached it. In both cases it need
	// not count against maxUnready.
	disturbed bool
}

func (a *app) ref() string { return "Widget/fleet/" + a.name }

// apps changes the parents of the fleet.
type apps struct {
	api     *client
	dice    dice
	auditor *auditor
	byName  map[string]*app
	runs    int
}

// newApps creates only the old apps.
func newApps(api *client, d dice, audit *auditor) *apps {
	as := &apps{api: api, dice: d, auditor: audit, byName: map[string]*app{}}
	for _, name := range appNames() {
		a := &app{name: name, selected: true, spec: spec{Value: "a", Zones: []string{"a"}, Budgets: []string{"0"}}}
		as.byName[name] = a
		as.rerun(a)
	}
	// The budgets pass maxDeletes even if a bad release keeps any two apps from pruning. Those of the first do by
	// themselves.
	for _, name := range fixedApps() {
		as.byName[name].spec.Budgets = []string{"0", "1"}
	}
	as.byName["app0"].spec.Budgets = []string{"0", "1", "2", "3", "4"}
	as.byName["app4"].spec.Zones = []string{"a", "b"}
	for _, name := range []string{"app6", oldApp} {
		as.byName[name].old = true
		as.put(as.byName[name])
	}
	return as
}

// create adds the other apps, once the rule runs.
func (as *apps) create() {
	for _, name := range appNames() {
		if a := as.byName[name]; !a.old {
			as.put(a)
		}
	}
}

func (as *apps) pick(names ...string) *app { return as.byName[pick(as.dice, names...)] }

func (as *apps) put(a *app) {
	text, err := json.Marshal(a.spec)
	as.api.h.Must(err)
	as.api.put(a.ref(), fmt.Sprintf(`{metadata: {labels: {fleet: "%v"}}, spec: %s}`, a.selected, text))
}

// rerun gives an app's jobs names that no job has had.
func (as *apps) rerun(a *app) {
	as.runs++
	a.spec.Run = fmt.Sprintf("r%03d", as.runs)
}

// setSelected takes an app out of the rule's selector, or puts it in.
func (as *apps) setSelected(a *app, selected bool) {
	a.selected = selected
	as.put(a)
}

// remove deletes an app. The next put creates a new one.
func (as *apps) remove(a *app) {
	as.auditor.check()
	as.api.remove(a.ref())
	a.old = false
	as.rerun(a)
}

// hotfix changes the value of any app.
func (as *apps) hotfix() {
	a := as.pick(appNames()...)
	a.spec.Value = fmt.Sprint("v", len(as.api.journal))
	as.put(a)
}

// disturb makes a mobile app leave or enter, or changes which children it has. The old app only leaves and enters.
func (as *apps) disturb() {
	a := as.pick(mobileApps()...)
	a.disturbed = true
	toggle := func() { as.setSelected(a, !a.selected) }
	zones := func() {
		a.spec.Zones = append([]string{"a"}, as.dice.subset("b", "c")...)
		as.setSelected(a, true)
	}
	pick(as.dice, toggle, toggle, toggle, zones, zones,
		func() { as.setSelected(as.byName[oldApp], !as.byName[oldApp].selected) },
		func() {
			as.rerun(a)
			as.setSelected(a, true)
		},
		func() {
			as.remove(a)
			if as.dice.chance(2) {
				as.setSelected(a, true)
			}
		},
	)()
}

// checkOldUntouched is the invariant of existing: false. The engine writes neither an old app nor a child of one.
func (as *apps) checkOldUntouched(ref string, write controlplane.Request) error {
	name, _, _ := strings.Cut(write.Name, "-")
	if a := as.byName[name]; a != nil && a.old {
		return fmt.Errorf("touched: %s, though %s is older than the rule", ref, name)
	}
	return nil
}
