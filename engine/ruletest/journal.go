package ruletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/ruletest/match"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
)

// maxActivity is how many of a step's last log lines a failure shows.
const maxActivity = 20

// journal records what the rules do during a step, and answers their HTTP requests from stubs. It is safe for
// concurrent use.
type journal struct {
	mu    sync.Mutex
	stubs []stub
	// lists holds the step's requests, events and logs.
	lists map[string][]any
	// refused holds the step's requests that failed, so that the retries of one count as a single request.
	refused  map[string]bool
	activity []string
	// ruleErrors holds the errors of rules in this step. expected holds those that any step so far has listed under
	// errors.
	ruleErrors []ruleError
	expected   map[ruleError]bool
	// states holds the state of each rule.
	states map[string]ruleState
}

// ruleState is what `windvane status` shows of a rule.
type ruleState struct{ state, message string }

func (s ruleState) String() string { return strings.TrimSuffix(s.state+": "+s.message, ": ") }

// isFailure reports whether a rule in this state needs a person.
func (s ruleState) isFailure() bool {
	return s.state != ledger.Running && s.state != ledger.RollingOut && s.state != ledger.Suspended
}

// ruleError is a failed pass, a warning, or a state of a rule that is a failure.
type ruleError struct {
	rule    string
	ref     object.Ref
	message string
	// state is empty unless the error is the rule's state.
	state string
}

func (t ruleError) String() string {
	if t.ref.Name == "" {
		return fmt.Sprintf("rule %s: %s", t.rule, t.message)
	}
	return fmt.Sprintf("rule %s, %s: %s", t.rule, t.ref, t.message)
}

func newJournal() *journal {
	return &journal{
		lists: map[string][]any{}, refused: map[string]bool{}, expected: map[ruleError]bool{},
		states: map[string]ruleState{},
	}
}

// begin starts a step. An error that no step has expected is kept, so that one that occurs between steps is still
// reported.
func (j *journal) begin(stubs []stub) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stubs = append(j.stubs, stubs...)
	j.activity = nil
	j.ruleErrors = slices.DeleteFunc(j.ruleErrors, func(t ruleError) bool { return j.expected[t] })
	clear(j.lists)
	clear(j.refused)
}

// send answers a request from the last stub that matches it.
func (j *journal) send(_ context.Context, request world.Request) (world.Response, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	line := request.Method + " " + request.URL
	response, err := world.Response{}, fmt.Errorf("no stub answers %s; add one under http", line)
	for _, s := range j.stubs {
		if s.request.Matches(line) {
			response, err = s.response, nil
		}
	}
	key := line + "\n" + string(request.Body)
	if !j.refused[key] {
		j.lists["requests"] = append(j.lists["requests"], describeRequest(line, request))
	}
	j.refused[key] = err != nil || response.Status >= http.StatusBadRequest
	return response, err
}

func describeRequest(line string, request world.Request) map[string]any {
	headers := map[string]any{}
	for name, values := range request.Header {
		headers[http.CanonicalHeaderKey(name)] = strings.Join(values, ", ")
	}
	described := map[string]any{"request": line, "headers": headers, "body": string(request.Body)}
	var parsed any
	if kjson.Unmarshal(request.Body, &parsed) == nil {
		described["json"] = parsed
	}
	return described
}

// observe records the outcome of one work item.
func (j *journal) observe(rule string, ref object.Ref, outcome runner.Outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	note := func(format string, args ...any) {
		line := fmt.Sprintf("%s, %s: ", rule, ref) + fmt.Sprintf(format, args...)
		j.activity = append(slices.DeleteFunc(j.activity, func(earlier string) bool { return earlier == line }), line)
		j.activity = j.activity[max(len(j.activity)-maxActivity, 0):]
	}
	for _, result := range outcome.Results {
		for _, change := range result.Changes {
			switch change.Effect {
			case pass.Logged:
				j.lists["logs"] = append(j.lists["logs"], change.Detail)
			case pass.Emitted:
				j.lists["events"] = append(j.lists["events"], map[string]any{
					"object":  change.Ref.String(),
					"type":    change.Event.Type,
					"reason":  change.Event.Reason,
					"message": change.Event.Message,
				})
			case pass.Warned:
				j.addError(ruleError{rule: rule, ref: ref, message: change.Detail})
			}
			note("%s %s", change.Effect, cmp.Or(change.Detail, change.Ref.String()))
		}
		if failed(result) {
			j.addError(ruleError{rule: rule, ref: ref, message: result.Message})
		}
		if result.Reason != pass.Reconciled {
			note("%s", strings.TrimSuffix(string(result.Reason)+": "+result.Message, ": "))
		}
	}
}

// noteState records that a rule's state or message has changed.
func (j *journal) noteState(rule, state, message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.states[rule] = ruleState{state: state, message: message}
	if j.states[rule].isFailure() {
		j.addError(ruleError{rule: rule, message: j.states[rule].String(), state: state})
	}
}

// notRunning returns an error for each rule whose state is a failure, or nil.
func (j *journal) notRunning() (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, rule := range slices.Sorted(maps.Keys(j.states)) {
		if j.states[rule].isFailure() {
			err = errors.Join(err, fmt.Errorf("rule %s is %s", rule, j.states[rule]))
		}
	}
	return err
}

// noteRefusal records that the API server has refused a given object.
func (j *journal) noteRefusal(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.addError(ruleError{message: err.Error()})
}

func (j *journal) addError(t ruleError) {
	if !slices.Contains(j.ruleErrors, t) {
		j.ruleErrors = append(j.ruleErrors, t)
	}
}

func failed(result pass.Result) bool {
	return result.Reason == pass.Failed || result.Reason == pass.Conflict
}

func (s *step) expectsError(message string) bool {
	return slices.ContainsFunc(s.errors, func(e located[match.Glob]) bool { return e.value.Matches(message) })
}

func (s *step) expectsState(rule, state string) bool {
	return slices.ContainsFunc(s.states, func(e stateExpectation) bool { return e.rule == rule && e.state == state })
}

// unexpected returns a failure for each rule error that neither this step nor an earlier one expects.
func (j *journal) unexpected(s *step) (failures []Failure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, t := range j.ruleErrors {
		if s.expectsError(t.message) || s.expectsState(t.rule, t.state) {
			j.expected[t] = true
		}
		if !j.expected[t] {
			failures = append(failures, failureAt(s.at, "%s\nif that is meant to fail, put part of the message under errors", t))
		}
	}
	return failures
}

// missing returns a failure for each error and each state that the step expects but that is not there.
func (j *journal) missing(s *step) (failures []Failure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range s.errors {
		if !slices.ContainsFunc(j.ruleErrors, func(t ruleError) bool { return e.value.Matches(t.message) }) {
			failures = append(failures, failureAt(e.at, "no rule failed with %q", e.value[1:len(e.value)-1]))
		}
	}
	for _, e := range s.states {
		if found := j.states[e.rule]; found.state != e.state {
			failures = append(failures, failureAt(e.at, "the rule %s is not %s, but %s", e.rule, e.state, found))
		}
	}
	return failures
}

// compare matches the step's requests, events or logs against patterns. Order matters only for requests.
func (j *journal) compare(list string, patterns []any) match.Result {
	j.mu.Lock()
	defer j.mu.Unlock()
	if list != "requests" {
		return match.CompareUnordered(patterns, j.lists[list])
	}
	v := match.CompareList(patterns, j.lists[list], nil)
	// In the diff, a request that no pattern matched is shown without its headers and body.
	shown, _ := v.Found.([]any)
	for i, item := range shown {
		request, _ := item.(map[string]any)
		line, unmatched := request["request"].(string)
		if !v.Fits && unmatched && request["headers"] != nil && request["body"] != nil {
			shown[i] = map[string]any{"request": line}
		}
	}
	return v
}

func (j *journal) lastActivity() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.activity)
}
