package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"windvane.dev/windvane/test/objects"
)

// RuleStatus is one entry of `windvane status -o json`.
type RuleStatus struct {
	Name, State, Message, Revision, Source       string
	Objects, Children, Failing, Waiting, Stalled int
}

// WriteRule saves a rule as NAME.yaml, and does not wait.
func (e *Engine) WriteRule(text string) {
	e.h.t.Helper()
	e.WriteFile(e.h.ruleNames(text)[0]+".yaml", text)
}

// WriteFile atomically writes a file in the rules directory, and does not wait for the engine to load it.
func (e *Engine) WriteFile(name, text string) {
	e.h.t.Helper()
	e.h.WriteFile(filepath.Join(e.Rules, name), text)
}

// RemoveFile removes a file from the rules folder, and does not wait.
func (e *Engine) RemoveFile(name string) {
	e.h.t.Helper()
	e.h.Must(os.Remove(filepath.Join(e.Rules, name)))
}

// Load saves a new or changed rule, and waits until that revision is Running.
func (e *Engine) Load(text string) {
	e.h.t.Helper()
	name := e.h.ruleNames(text)[0]
	before := e.Status()[name].Revision
	e.WriteRule(text)
	e.awaitRunning(before, name)
}

// Status returns what `windvane status` says of each rule, by name.
func (e *Engine) Status() map[string]RuleStatus {
	e.h.t.Helper()
	status, err := e.status()
	e.h.Must(err)
	return status
}

// AwaitState waits until `windvane status` shows a rule in a state. The empty
// state is that of a rule that is not listed.
func (e *Engine) AwaitState(rule, state string) RuleStatus {
	e.h.t.Helper()
	return e.AwaitStatus(rule, func(status RuleStatus) bool { return status.State == state })
}

// AwaitStatus waits until accept returns true for the rule's entry in `windvane status`.
func (e *Engine) AwaitStatus(rule string, accept func(RuleStatus) bool) RuleStatus {
	e.h.t.Helper()
	var all map[string]RuleStatus
	e.h.await("the status of rule "+rule, func() (err error) {
		e.h.t.Helper()
		if all, err = e.status(); err == nil && !accept(all[rule]) {
			err = fmt.Errorf("it is %+v", all[rule])
		}
		return err
	}, e.process)
	return all[rule]
}

// awaitRunning waits until the rules are Running at a revision other than staleRevision. It fails the test immediately
// if one of them is Invalid.
func (e *Engine) awaitRunning(staleRevision string, rules ...string) {
	e.h.t.Helper()
	e.h.await("the rules to run", func() error {
		e.h.t.Helper()
		all, err := e.status()
		if err != nil {
			return err
		}
		for _, rule := range rules {
			status := all[rule]
			fresh := staleRevision == "" || status.Revision != staleRevision
			if fresh && status.State == "Invalid" {
				e.h.t.Fatalf("rule %s is invalid: %s", rule, status.Message)
			}
			if !fresh || status.State != "Running" {
				err = errors.Join(err, fmt.Errorf("rule %s is %+v", rule, status))
			}
		}
		return err
	}, e.process)
}

// status runs `windvane status` as the admin, so that its requests are not counted as those of the test's user.
func (e *Engine) status() (map[string]RuleStatus, error) {
	e.h.t.Helper()
	result := e.h.Windvane("status", "-o", "json", "--instance", e.Instance, "-n", e.Namespace, "--kubeconfig",
		e.h.Cluster.Admin.Kubeconfig)
	var list []RuleStatus
	// The exit status may be 1 for a rule that is not running.
	if err := json.Unmarshal([]byte(result.Stdout), &list); err != nil {
		return nil, errors.Join(err, errors.New(result.String()))
	}
	byName := map[string]RuleStatus{}
	for _, status := range list {
		byName[status.Name] = status
	}
	return byName, nil
}

func (h *Workspace) ruleNames(text string) []string {
	h.t.Helper()
	documents, err := objects.Parse(h.Expand(text))
	var names []string
	for _, document := range documents {
		if document.GetKind() == "Rule" {
			names = append(names, document.GetName())
		}
	}
	if len(names) == 0 {
		h.t.Fatalf("found no rule (%v); use WriteFile for a broken one:\n%s", err, text)
	}
	return names
}

// Rule returns the YAML of a Rule with this name and spec. It indents the spec as needed.
func Rule(name, spec string) string {
	indented := strings.ReplaceAll("\n"+strings.Trim(spec, "\n"), "\n", "\n  ")
	return `---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: ` + name + `
spec:` + indented + "\n"
}

// DeploymentAction returns an item of actions that gives the watched object a Deployment of its own name. The action
// has a name, and the Deployment one container, which is given as a YAML flow map.
func DeploymentAction(name, container string) string {
	return `
  - name: ` + name + `
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "${object.metadata.name}"}
      spec:
        selector: {matchLabels: {app: "${object.metadata.name}"}}
        template:
          metadata: {labels: {app: "${object.metadata.name}"}}
          spec: {containers: [` + container + `]}`
}
