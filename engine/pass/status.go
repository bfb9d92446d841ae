package pass

import (
	"errors"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// statusWriter writes the status and the conditions of the watched object.
type statusWriter struct {
	*passContext
	eval   *evaluator
	writer *writer
	// renderErrs collects the errors of single fields and conditions. Those keep their last
	// value, and the rest is written.
	renderErrs errorList
	// notReadySince is that of the status that was rendered last: see Report.NotReadySince.
	notReadySince time.Time
}

// write writes the status for the outcome of the actions, where nil is success. It returns
// the outcome of the whole pass.
func (s *statusWriter) write(outcome error) error {
	hasStatus := s.rule.Status != nil || len(s.rule.Conditions) > 0
	if !hasStatus || s.current == nil || skipsStatus(outcome) {
		return outcome
	}
	// Waiting for a watch's first list says nothing about the object, and must not change its status after a restart.
	if unavailable, ok := errors.AsType[*world.UnavailableError](outcome); ok && unavailable.Pending {
		return outcome
	}
	s.resumeWaits(outcome)
	s.eval.setOutcome(outcome)

	err := s.patchStatus()
	switch {
	case err != nil && (outcome == nil || severity(err) >= severity(outcome)):
		return prefix("status", err)
	case outcome == nil && s.renderErrs.count > 0:
		// An expression that fails on the same input would fail again, so only a transient error is retried.
		reason, retry := classify(s.renderErrs.worst)
		retry.Wanted = retry.Transient
		return &stopError{reason: reason, err: s.renderErrs.err(), retry: retry}
	}
	return outcome
}

// shows reports whether the object has the status that the rule would write for an outcome.
func (s *statusWriter) shows(outcome error) bool {
	s.eval.setOutcome(outcome)
	request, err := s.statusPatch()
	s.renderErrs = errorList{}
	return err == nil && len(request.Body) == 0
}

func (s *statusWriter) patchStatus() error {
	request, err := s.statusPatch()
	if err == nil && len(request.Body) > 0 {
		_, err = s.writer.patchDesired(Change{Effect: StatusWritten}, request)
	}
	return err
}

// statusPatch returns the request that gives the object the rule's status. Its Body is empty if it has that already.
func (s *statusWriter) statusPatch() (world.Patch, error) {
	resource, err := s.World.Resource(s.ctx, "", s.current.Kind)
	if err != nil {
		return world.Patch{}, err
	}
	stored := s.current.Value()["status"]
	before, _ := stored.(map[string]any)
	owned := merge.StatusFields(s.current.Managed, s.isStatusManager)
	after := s.renderFields(before, owned)
	conditions, err := s.renderConditions()
	if err != nil {
		return world.Patch{}, err
	}
	patchFor := func(observedGeneration int64) map[string]any {
		if len(s.rule.Conditions) > 0 {
			merged := conditions.mergeInto(merge.AsList(before["conditions"]), owned, observedGeneration, s.Now)
			after["conditions"], s.notReadySince = merged, conditions.notReadySince(merged)
		}
		if len(after) == 0 && before == nil {
			return nil
		}
		return merge.ObjectDiff(s.current.Kind, map[string]any{"status": stored}, map[string]any{"status": after})
	}

	// observedGeneration is the generation that the expressions saw.
	generation, _ := fields.Path{"metadata", "generation"}.Get(s.eval.object).(int64)
	request := world.Patch{
		Target:  s.current,
		Body:    patchFor(generation),
		Manager: marks.StatusManager(s.instance(), s.id.Name),
		Reads:   s.parentReads,
	}
	switch {
	case len(request.Body) == 0:
	case resource.HasStatus:
		request.Subresource = "status"
	case generation > 0:
		// Without a status subresource, this write itself raises the generation.
		request.Body = patchFor(generation + 1)
	}
	return request, nil
}

// isStatusManager reports whether a field manager is the rule's, under its name or a former one.
func (s *statusWriter) isStatusManager(manager string) bool {
	return slices.ContainsFunc(s.names, func(name string) bool {
		return manager == marks.StatusManager(s.instance(), name)
	})
}

// renderFields returns the status with the rule's fields set, and without those that the rule owns and no longer sets.
func (s *statusWriter) renderFields(before map[string]any, owned merge.FieldSet) map[string]any {
	if s.rule.Status == nil {
		return merge.CopyMap(before)
	}
	rendered, failures := s.rule.Status.RenderPartial(s.eval.env())
	declared, isMap := s.secrets.Status(rendered).(map[string]any)
	if !isMap && rendered != nil {
		failures = append(failures, template.Failure{Err: errors.New("it must give a map")})
	}
	var untouched []fields.Path
	if len(s.rule.Conditions) > 0 {
		untouched = append(untouched, fields.Path{"conditions"})
	}
	for _, failure := range failures {
		s.renderErrs.add(prefix("status", failure.Err))
		untouched = append(untouched, failure.Path)
	}
	statusSchema := func() *openapi.Schema {
		// Without a schema all maps merge by key, which removes nothing of another writer's.
		schema, _ := s.World.Schema(s.ctx, "", s.current.Kind)
		status, _ := schema.Field("status")
		return status
	}
	after := merge.Status(before, declared, owned, fields.Of(untouched...), statusSchema)
	if owned.Empty() {
		// The server keeps no managedFields for an object that was created with no fields.
		// For such an object, every field that the rule's status names counts as the rule's.
		assumed := merge.Status(before, declared, merge.TemplateFields(s.rule.Status), fields.Of(untouched...), statusSchema)
		if !jsonvalue.Equal(assumed, after) && s.hasNoManagedFields() {
			return assumed
		}
	}
	return after
}

func (s *statusWriter) hasNoManagedFields() bool {
	live, err := s.writer.getWhole(s.Ref)
	return err == nil && live != nil && len(live.Managed) == 0
}
