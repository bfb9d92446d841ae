package plan

import (
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
)

// Summary holds the totals of a plan. Send counts HTTP requests. Held, Removed and Untried count rules, where an
// untried rule is one that could not be given a dry run. The other fields count objects.
type Summary struct {
	Create   int `json:"create"`
	Change   int `json:"change"`
	Replace  int `json:"replace"`
	Delete   int `json:"delete"`
	Finalize int `json:"finalize"`
	Send     int `json:"send"`
	AtRisk   int `json:"atRisk"`
	Waiting  int `json:"waiting"`
	Failing  int `json:"failing"`
	Unknown  int `json:"unknown"`
	Held     int `json:"held"`
	Removed  int `json:"removed"`
	Untried  int `json:"untried"`
}

func summarize(plans []RulePlan) (s Summary) {
	s.countChanges(plans)
	for _, rule := range plans {
		for _, stop := range rule.Stops {
			switch stop.Reason {
			case Unknown:
				s.Unknown++
			case string(pass.Failed), string(pass.Conflict):
				s.Failing++
			case string(pass.Waiting), string(pass.Stalled), string(pass.Finalizing):
				s.Waiting++
			}
		}
		switch {
		case rule.Edit == Removed:
			s.Removed++
		case rule.State == ledger.Held && rule.Edit != Absent:
			s.Held++
		case rule.isBlocked() || rule.State == Unknown && !rule.tried:
			s.Untried++
		}
	}
	return s
}

// countChanges counts each object once per counter, however many rules and actions change it.
func (s *Summary) countChanges(plans []RulePlan) {
	counters := map[Effect]*int{
		Create: &s.Create, Replace: &s.Replace, Finalize: &s.Finalize, Send: &s.Send, AtRisk: &s.AtRisk,
		Update: &s.Change, Adopt: &s.Change, Patch: &s.Change, Revert: &s.Change, Status: &s.Change,
		Delete: &s.Delete, Evict: &s.Delete, Undecided: &s.Unknown,
	}
	type countedObject struct {
		counter *int
		ref     object.Ref
	}
	counted := map[countedObject]bool{}
	for _, rule := range plans {
		for _, c := range rule.Changes {
			key := countedObject{counter: counters[c.Effect], ref: c.ref}
			if c.Effect == Send || !counted[key] {
				counted[key] = true
				*key.counter++
			}
		}
	}
}
