package status

import (
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/ledger"
)

// Goal says what to wait for.
type Goal struct {
	// Rule, if it is set, is the only rule that counts.
	Rule string
	// Revisions holds, by the name of a rule, the revision that it must run.
	Revisions map[string]string
}

// Verdict says why a status does not meet a Goal. It is empty if it does.
type Verdict struct {
	// Pending lists what may be over by itself, and Blocked what needs a person.
	Pending, Blocked []string
	// outdated is true if the engine has yet to act on the newest rules, so that Blocked may be about earlier ones.
	outdated bool
}

// Settled reports whether the goal is met.
func (v *Verdict) Settled() bool { return len(v.Pending)+len(v.Blocked) == 0 }

// isFinal reports whether waiting any longer would not change the outcome.
func (v *Verdict) isFinal() bool { return v.Settled() || len(v.Blocked) > 0 && !v.outdated }

func (v *Verdict) addPending(format string, args ...any) {
	v.Pending = append(v.Pending, fmt.Sprintf(format, args...))
}

func (v *Verdict) addOutdated(format string, args ...any) {
	v.addPending(format, args...)
	v.outdated = true
}

func (v *Verdict) addBlocked(format string, args ...any) {
	v.Blocked = append(v.Blocked, fmt.Sprintf(format, args...))
}

// judge compares a status with the goal.
func (g Goal) judge(in *Instance) (v Verdict) {
	if in.FromLedger {
		v.addOutdated("the engine has not published its status, or you may not list its ConfigMaps")
		return v
	}
	for _, name := range slices.Sorted(maps.Keys(g.Revisions)) {
		if rule, _ := in.Rule(name); g.covers(name) && (rule.Revision != g.Revisions[name] || rule.State == ledger.Removed) {
			v.addOutdated("the engine does not have revision %s of rule %s", g.Revisions[name], name)
		}
	}
	for i := range in.Rules {
		// What a tenant gets wrong must not fail the platform's pipeline.
		rule := &in.Rules[i]
		if g.covers(rule.Name) && (!rule.isTenants() || g.Rule != "" || g.Revisions[rule.Name] != "") {
			v.addRule(rule)
		}
	}
	rule, found := in.Rule(g.Rule)
	missing := g.Rule != "" && (!found || rule.State == ledger.Removed)
	if missing {
		v.addPending("the instance has no rule %q", g.Rule)
	}
	// A rule that has been loaded before shows in its own state that its file has become unreadable.
	if g.Rule == "" || missing {
		v.Blocked = append(v.Blocked, in.Problems...)
	}
	return v
}

func (g Goal) covers(rule string) bool { return g.Rule == "" || g.Rule == rule }

func (v *Verdict) addRule(r *Rule) {
	switch {
	case r.Starting != "":
		v.addOutdated("rule %s is starting revision %s", r.Name, r.Starting)
	case r.State == ledger.Invalid, r.State == ledger.Held, r.State == ledger.Halted:
		v.addBlocked("rule %s is %s", r.Name, r.State)
	case r.State == ledger.Removed, r.State == ledger.Suspended:
	case r.State != ledger.Running:
		v.addPending("rule %s is %s", r.Name, r.State)
	case r.Busy:
		v.addPending("rule %s has objects queued", r.Name)
	case r.Stalled > 0:
		v.addBlocked("rule %s is stalled for %d of its objects", r.Name, r.Stalled)
	case r.Failing > 0:
		v.addPending("rule %s fails for %d of its objects", r.Name, r.Failing)
	case r.Waiting > 0:
		v.addPending("rule %s is waiting for %d of its objects", r.Name, r.Waiting)
	}
}
