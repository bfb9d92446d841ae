package ruleobject

import (
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/rules"
)

// Valid is the state of a Library that loads. Every other state is one of package ledger.
const Valid = "Valid"

// These are the condition types of kstatus, by which Flux and other tools judge an object's health.
const (
	ready       = "Ready"
	reconciling = "Reconciling"
	stalled     = "Stalled"
)

// maxErrors is how many errors a status lists.
const maxErrors = 20

// Status is the status of a Rule or a Library. statusSchema describes its fields.
type Status struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Instance           string             `json:"instance,omitempty"`
	State              string             `json:"state,omitempty"`
	Message            string             `json:"message,omitempty"`
	Revision           string             `json:"revision,omitempty"`
	RunningRevision    string             `json:"runningRevision,omitempty"`
	Errors             []FieldError       `json:"errors,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	*Counts
}

// Counts is ledger.Counts with its zeros written out, so that kubectl prints them.
type Counts struct {
	Objects  int    `json:"objects"`
	Children int    `json:"children"`
	Failing  int    `json:"failing"`
	Failure  string `json:"failure,omitempty"`
	Waiting  int    `json:"waiting"`
	Stalled  int    `json:"stalled"`
}

// FieldError is one error in an object. Field is empty if the error is elsewhere, such as in a library.
type FieldError struct {
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// FieldErrors converts the first of some errors for the status of the object that was loaded as a file.
func FieldErrors(file string, errs []*rules.Error) (converted []FieldError) {
	for _, err := range errs[:min(len(errs), maxErrors)] {
		e := FieldError{Message: err.Error()}
		if err.File == file && err.Field != "" {
			e = FieldError{Field: err.Field, Message: e.Message[len(err.String()+": "):]}
		}
		e.Message = ledger.StoredMessage(e.Message)
		converted = append(converted, e)
	}
	return converted
}

// withConditions returns the status with the conditions of its state. Those that keep their value keep their time.
func (s Status) withConditions(previous []metav1.Condition, now time.Time) Status {
	s.Message = ledger.StoredMessage(s.Message)
	s.Conditions = slices.Clone(previous)
	current := conditionOf(s.State)
	for _, conditionType := range []string{ready, reconciling, stalled} {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionTrue, Reason: s.State, Message: s.Message,
			ObservedGeneration: s.ObservedGeneration, LastTransitionTime: metav1.NewTime(now),
		}
		switch conditionType {
		case current:
		case ready:
			condition.Status = metav1.ConditionFalse
		default:
			// kstatus wants these two to be absent unless they are true.
			meta.RemoveStatusCondition(&s.Conditions, conditionType)
			continue
		}
		meta.SetStatusCondition(&s.Conditions, condition)
	}
	return s
}

// conditionOf returns the one condition that is true in a state.
func conditionOf(state string) string {
	switch state {
	case ledger.Running, ledger.Suspended, Valid:
		return ready
	case ledger.Waiting, ledger.RollingOut:
		return reconciling
	}
	return stalled
}

func statusSchema() *props {
	text := func(description string) *props { return &props{Type: "string", Description: description} }
	count := func(description string) *props { return &props{Type: "integer", Description: description} }
	list := func(description string, properties map[string]*props) *props {
		return &props{Type: "array", Description: description, Items: &props{Type: "object", Properties: properties}}
	}
	return &props{
		Type:        "object",
		Description: "What the engine has made of the object.",
		// Without this default, kstatus would take an object that no engine has seen for healthy.
		Default: json.RawMessage(`{"observedGeneration":-1}`),
		Properties: map[string]*props{
			"observedGeneration": count("The generation that this status is about."),
			"instance":           text("The namespace and name of the instance that serves the object."),
			"state":              text("The state that `windvane status` shows. A Library is Valid or Invalid."),
			"message":            text("The reason for the state."),
			"revision":           text("The revision of the spec."),
			"runningRevision":    text("The last good revision, which runs while a newer one cannot."),
			"objects":            count("How many objects match the rule."),
			"children":           count("How many children they have."),
			"waiting":            count("How many of the objects are waiting."),
			"stalled":            count("How many of the objects have waited for longer than their timeout."),
			"failing":            count("How many of the objects failed in their last pass."),
			"failure":            text("The error of one of those."),
			"errors": list("Why the object is Invalid.", map[string]*props{
				"field":   text("The path of the field. It is absent for an error elsewhere, as in a library."),
				"message": text("What is wrong."),
			}),
			"conditions": list("Ready, and Reconciling or Stalled while either is true.", map[string]*props{
				"type":               text("Ready, Reconciling or Stalled."),
				"status":             text("True or False."),
				"reason":             text("The state."),
				"message":            text("The reason for the state."),
				"observedGeneration": count("The generation that the condition is about."),
				"lastTransitionTime": {Type: "string", Format: "date-time", Description: "When status last changed."},
			}),
		},
	}
}
