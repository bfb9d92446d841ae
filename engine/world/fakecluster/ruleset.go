package fakecluster

import (
	"fmt"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

// SetRules adds rules, or gives those of the same names new revisions, as an edit of the engine's source does. Other
// rules stay. It takes effect at the next Settle in which the engine runs.
func (e *Engine) SetRules(desired []*rules.Rule) {
	for _, rule := range desired {
		s := e.supervisor(rule.Name)
		if s == nil {
			s = &supervisor{engine: e, name: rule.Name}
			e.supervisors = append(e.supervisors, s)
		} else if s.desired.Revision == rule.Revision {
			continue
		}
		s.desired, s.isChecked = rule, false
	}
}

// supervisor returns nil if there is no rule of that name.
func (e *Engine) supervisor(rule string) *supervisor {
	if i := slices.IndexFunc(e.supervisors, func(s *supervisor) bool { return s.name == rule }); i >= 0 {
		return e.supervisors[i]
	}
	return nil
}

// Rollout returns the progress of a rule's rollout, or nil if it has none.
func (e *Engine) Rollout(rule string) *progress.Rollout { return e.supervisor(rule).state.Progress }

// Command leaves a command for a rule's rollout, as `windvane rollout` does.
func (e *Engine) Command(rule string, command progress.Command) { e.supervisor(rule).command = command }

// checkRules defines the kinds of the new revisions, and refuses those that cannot run. All kinds come first, because
// one rule may watch what another defines.
func (e *Engine) checkRules() {
	for _, s := range e.supervisors {
		if !s.isChecked {
			s.refusal = e.define(s.desired.Definition)
		}
	}
	for _, s := range e.supervisors {
		if !s.isChecked && s.refusal == nil {
			s.refusal = e.checkServed(s.desired)
		}
		s.isChecked = true
	}
}

func (e *Engine) checkServed(rule *rules.Rule) error {
	for _, source := range rule.Watch {
		if _, err := e.Server("").kind(source.Kind); err != nil {
			return err
		}
	}
	return nil
}

// define installs or updates the CRD of a rule, which may be nil. It keeps what earlier revisions have declared.
func (e *Engine) define(definition map[string]any) error {
	if definition == nil {
		return nil
	}
	name := object.TextAt(definition, "metadata", "name")
	if stored := e.definitions[name]; stored != nil {
		var err error
		if definition, err = e.config.MergeCRD(stored, definition); err != nil {
			return err
		}
	}
	if err := e.Server("").define(definition); err != nil {
		return fmt.Errorf("define: %w", err)
	}
	e.definitions[name] = definition
	return e.Server("").addDefaults()
}

// addDefaults gives the stored custom resources the defaults that their CRDs have gained. An API server adds those when
// it reads an object, so this is no write: there is no event, and no new resourceVersion or generation.
func (s *Server) addDefaults() error {
	for _, old := range s.everything() {
		format, isCustom := s.kinds[old.Kind].format.(custom)
		if !isCustom {
			continue
		}
		value := old.editableCopy(old.Kind)
		conform(format.root, value.Object, nil)
		if _, err := s.put(old, value); err != nil {
			return err
		}
	}
	return nil
}
