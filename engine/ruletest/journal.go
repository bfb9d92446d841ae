package ruletest

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
)

// maxActivity is how many of a step's last lines of activity a failure shows.
const maxActivity = 20

// journal records what the rules do in a step, and answers their requests. It is safe for concurrent use.
type journal struct {
	mu    sync.Mutex
	stubs []stub
	// lists holds the step's requests, events and logs.
	lists map[string][]any
	// refused holds the step's requests that got no answer, or an error, so that their retries count as one.
	refused  map[string]bool
	activity []string
	// troubles holds the step's failures of rules, and known those that a step has expected.
	troubles []trouble
	known    map[trouble]bool
}

type trouble struct {
	rule    string
	ref     object.Ref
	message string
}

func (t trouble) String() string {
	if t.ref.Name == "" {
		return fmt.Sprintf("rule %s: %s", t.rule, t.message)
	}
	return fmt.Sprintf("rule %s, %s: %s", t.rule, t.ref, t.message)
}

func newJournal() *journal {
	return &journal{lists: map[string][]any{}, refused: map[string]bool{}, known: map[trouble]bool{}}
}

// begin starts a step. A failure that no step has expected stays, so that none gets lost between two.
func (j *journal) begin(stubs []stub) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stubs, j.activity = append(j.stubs, stubs...), nil
	j.troubles = slices.DeleteFunc(j.troubles, func(t trouble) bool { return j.known[t] })
	clear(j.lists)
	clear(j.refused)
}

// send answers from the last stub that fits.
func (j *journal) send(_ context.Context, request world.Request) (world.Response, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	line := request.Method + " " + request.URL
	response, err := world.Response{}, fmt.Errorf("no stub answers %s; add one under http", line)
	for _, s := range j.stubs {
		if s.request.matches(line) {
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

func (j *journal) observe(rule string, ref object.Ref, turn runner.Outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	note := func(format string, args ...any) {
		line := fmt.Sprintf("%s, %s: ", rule, ref) + fmt.Sprintf(format, args...)
		j.activity = append(slices.DeleteFunc(j.activity, func(earlier string) bool { return earlier == line }), line)
		j.activity = j.activity[max(len(j.activity)-maxActivity, 0):]
	}
	for _, result := range turn.Results {
		for _, change := range result.Changes {
			switch change.Effect {
			case pass.Logged:
				j.lists["logs"] = append(j.lists["logs"], change.Detail)
			case pass.Emitted:
				reason, message, _ := strings.Cut(change.Detail, ": ")
				j.lists["events"] = append(j.lists["events"],
					map[string]any{"object": change.Ref.String(), "type": change.Event.Type, "reason": reason, "message": message})
			case pass.Warned:
				j.addTrouble(trouble{rule, ref, change.Detail})
			}
			if change.Detail == "" {
				change.Detail = change.Ref.String()
			}
			note("%s %s", change.Effect, change.Detail)
		}
		if failed(result) {
			j.addTrouble(trouble{rule, ref, result.Message})
		}
		if result.Reason != pass.Reconciled {
			note("%s", strings.TrimSuffix(string(result.Reason)+": "+result.Message, ": "))
		}
	}
}

// failRule records a failure that concerns no single object.
func (j *journal) failRule(rule, message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.addTrouble(trouble{rule: rule, message: message})
}

func (j *journal) addTrouble(t trouble) {
	if !slices.Contains(j.troubles, t) {
		j.troubles = append(j.troubles, t)
	}
}

func failed(result pass.Result) bool {
	return result.Reason == pass.Failed || result.Reason == pass.Conflict
}

// unexpected gives the failures of rules that neither this step nor an earlier one expects.
func (j *journal) unexpected(s *step) (failures []Failure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, t := range j.troubles {
		if slices.ContainsFunc(s.errors, func(e located[glob]) bool { return e.value.matches(t.message) }) {
			j.known[t] = true
		}
		if !j.known[t] {
			failures = append(failures, failureAt(s.at, "%s\nif that is meant to fail, put part of the message under errors", t))
		}
	}
	return failures
}

// missing gives the errors that a step expects and that have not happened.
func (j *journal) missing(s *step) (failures []Failure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range s.errors {
		if !slices.ContainsFunc(j.troubles, func(t trouble) bool { return e.value.matches(t.message) }) {
			failures = append(failures, failureAt(e.at, "no rule failed with %q", e.value[1:len(e.value)-1]))
		}
	}
	return failures
}

// compare judges one of the step's lists. Only requests have an order.
func (j *journal) compare(list string, patterns []any) verdict {
	j.mu.Lock()
	defer j.mu.Unlock()
	if list != "requests" {
		return compareUnordered(patterns, j.lists[list])
	}
	v := compareList(patterns, j.lists[list], nil)
	// A request that no pattern is about is shown without its headers and body.
	shown, _ := v.found.([]any)
	for i, item := range shown {
		if request, _ := item.(map[string]any); !v.fits && request["headers"] != nil && request["body"] != nil {
			if line, whole := request["request"].(string); whole {
				shown[i] = map[string]any{"request": line}
			}
		}
	}
	return v
}

func (j *journal) lastActivity() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.activity)
}
