package engine

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/lint"
)

// admission is how far a revision has come towards running.
type admission struct {
	defined, linted bool
	// refusal stands until reviewAt, as the cluster may change in the revision's favour.
	refusal  standing
	reviewAt time.Time
	reviews  int
}

// admit decides whether a revision may start. One that the ledger holds as good waits only for its watches to sync or fail.
func (s *supervisor) admit(ctx context.Context, t *tenure, r *revision, approved bool) (refusal standing, admitted bool) {
	good := r.rule.Revision == s.entry.GoodRevision
	r.world.Follow(s.inheritance(r.rule))
	if time.Now().Before(r.reviewAt) && (r.refusal.state != ledger.Held || !approved) {
		s.again(time.Until(r.reviewAt))
		return r.refusal, false
	}
	if !good && !r.defined && !r.rule.Suspend {
		if err := s.define(t, r.rule, false); err != nil {
			return s.refuse(r, standingOf(err)), false
		}
		r.defined = true
	}
	if health := r.world.Health(); health.Pending || health.Blocked != nil && !good && !r.rule.Suspend {
		return r.standing(s), false
	}
	if !good && !r.rule.Suspend {
		if refusal := s.examine(ctx, t, r, approved); refusal.state != "" {
			return s.refuse(r, refusal), false
		}
	}
	if former := s.supervisor(r.rule.Formerly); former != nil && former.active.Load() != nil {
		s.again(retryTime / 10)
		return standing{pending: true}, false
	}
	return standing{}, true
}

func (s *supervisor) refuse(r *revision, refusal standing) standing {
	r.refusal, r.reviewAt = refusal, time.Now().Add(min(2*time.Second<<min(r.reviews, 8), 5*time.Minute))
	// A missing right or kind is cheap to ask about, and must not keep the rule waiting long.
	if refusal.state == ledger.Held || refusal.state == ledger.Invalid {
		r.reviews++
	}
	s.again(time.Until(r.reviewAt))
	return refusal
}

// examine checks a new revision against the cluster, and updates its CRD. It gives the zero standing if all is well.
func (s *supervisor) examine(ctx context.Context, t *tenure, r *revision, approved bool) standing {
	if !r.linted {
		if errs := kube.Findings(ctx, s.Client, func(schemas kube.Schemas) []*rules.Error { return lint.Check(r.rule, schemas) }); len(errs) > 0 {
			return standing{state: ledger.Invalid, message: describe(errs)}
		}
		r.linted = true
	}
	if !approved {
		loss, err := plan.Losses(t.stop, r.world, s.newRunner(t, r.rule, nil), r.rule, s.previous(r.rule), s.MaxDeletes, s.Now())
		if err != nil {
			return standingOf(err)
		}
		if loss.Count > s.MaxDeletes {
			return standing{state: ledger.Held, message: loss.Refusal(s.MaxDeletes, r.rule.Revision)}
		}
	}
	if err := s.define(t, r.rule, true); err != nil {
		return standingOf(err)
	}
	return standing{}
}

// previous gives the last good revision of a rule, under this name or its former one.
func (s *supervisor) previous(rule *rules.Rule) *rules.Rule {
	if s.entry.Text != "" {
		return s.lastGood()
	}
	former, _ := s.ledger.Entry(rule.Formerly)
	return former.Rule()
}
