package pass

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// matches reports whether the object matches. An error leaves that open.
func (p *pass) matches() (bool, error) {
	if source, err := p.source(p.object); source == nil {
		return false, err
	}
	if p.trace != nil && p.options.Explain && p.rule.Match != nil {
		p.trace.Match = p.rule.Match.Explain(p.env())
	}
	matches, err := p.holds(p.rule.Match, p.env())
	return matches, prefix("match", err)
}

// source gives the entry of watch that selects an object, or nil.
func (p *pass) source(o *object.Object) (*rules.Source, error) {
	var failure error
	namespaces := func(name string) labels.Labels {
		namespace, err := p.world.Namespace(p.ctx, name)
		if failure = cmp.Or(failure, err); namespace == nil {
			return nil
		}
		return namespace.Labels
	}
	source := p.Runner.source(o, namespaces)
	if source != nil {
		if p.trace != nil {
			p.trace.Source = &p.sources[slices.Index(p.rule.Watch, source)]
		}
		return source, nil
	}
	if p.trace != nil {
		var refusals []string
		for _, query := range p.sources {
			if query.Kind.GroupKind() == o.Kind.GroupKind() {
				refusals = append(refusals, query.Refusal(o, namespaces))
			}
		}
		if p.trace.Unselected = strings.Join(refusals, "; "); refusals == nil {
			p.trace.Unselected = "the rule does not watch " + o.Kind.Kind
		}
	}
	return nil, failure
}

// otherManager names the instance to which this one leaves the object, if any.
func (p *pass) otherManager() string {
	self := p.signer.Instance()
	// Claims cannot be verified. Those that the rule would never leave must not switch it off.
	if p.object == nil || !p.keepsRecords && self != marks.DefaultInstance {
		return ""
	}
	if other := p.otherHolder(); other != "" {
		return other
	}
	claimants := marks.ReceiptInstances(p.rule.Name, p.object)
	for _, finalizer := range p.object.Finalizers {
		if instance, ok := marks.FinalizerInstance(finalizer, p.rule.Name); ok {
			claimants = append(claimants, instance)
		}
	}
	// A status manager outlives its instance, so it keeps out only a run that was given no name.
	for _, entry := range p.object.Managed {
		if instance, ok := marks.StatusInstance(entry.Manager, p.rule.Name); ok && self == marks.DefaultInstance && instance != self {
			return instance
		}
	}
	both := slices.Contains(claimants, self)
	for _, other := range claimants {
		// Two that began at the same moment agree on who stays.
		if other != self && (!both || self == marks.DefaultInstance || other != marks.DefaultInstance && other < self) {
			return other
		}
	}
	return ""
}

func (p *pass) yield(instance string) error {
	return stopf(Skipped, "the rule of this name in instance %q manages the object", instance)
}
