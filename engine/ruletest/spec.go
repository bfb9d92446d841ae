package ruletest

import (
	"windvane.dev/windvane/rules/jsonschema"
	"windvane.dev/windvane/rules/yamlnode"
)

// The structs in this file define the RuleTest format. Their tags, which yamlnode.Field describes, drive both the
// strict decoder and the JSON Schema.

// JSONSchema returns the JSON Schema of a RuleTest document, for editors.
func JSONSchema() []byte { return jsonschema.For[documentSpec]("Windvane rule test").JSON() }

type documentSpec struct {
	yamlnode.Origin
	APIVersion yamlnode.Entry `json:"apiVersion" is:"string" enum:"windvane.dev/v1alpha1" required:"true"`
	Kind       yamlnode.Entry `json:"kind" is:"string" enum:"RuleTest" required:"true"`
	Metadata   *metadataSpec  `json:"metadata" required:"true"`
	Spec       *testSpec      `json:"spec" required:"true"`
}

type metadataSpec struct {
	yamlnode.Origin
	Name        yamlnode.Entry `json:"name" is:"string" required:"true"`
	Labels      yamlnode.Entry `json:"labels" is:"any"`
	Annotations yamlnode.Entry `json:"annotations" is:"any"`
}

type testSpec struct {
	yamlnode.Origin
	Rules    yamlnode.Entry          `json:"rules" is:"array" items:"string"`
	Now      yamlnode.Entry          `json:"now" is:"string"`
	Clusters map[string]*clusterSpec `json:"clusters"`
	Steps    []*stepSpec             `json:"steps" required:"true"`
}

// Docs implements yamlnode.Documented.
func (*testSpec) Docs() map[string]string {
	return map[string]string{
		"rules":    "The files or folders of the rules to test. Default: the files in the test's folder.",
		"now":      "The time at which the clock starts, as in 2030-01-04T18:00:00Z.",
		"clusters": "The remote clusters that the rules may use, by name.",
		"steps":    "The steps, which run in order until one fails.",
	}
}

type clusterSpec struct {
	yamlnode.Origin
	Namespaces yamlnode.Entry `json:"namespaces" is:"array" items:"string"`
}

type stepSpec struct {
	yamlnode.Origin
	Name     yamlnode.Entry       `json:"name" is:"string"`
	HTTP     map[string]*stubSpec `json:"http"`
	Give     yamlnode.Entry       `json:"give" items:"object"`
	Delete   yamlnode.Entry       `json:"delete" is:"array" items:"string"`
	Advance  yamlnode.Entry       `json:"advance" is:"string,number"`
	Restart  yamlnode.Entry       `json:"restart" is:"boolean"`
	Rules    yamlnode.Entry       `json:"rules" is:"array" items:"string"`
	Edit     yamlnode.Entry       `json:"edit" items:"object"`
	Revert   yamlnode.Entry       `json:"revert" is:"boolean"`
	Rollout  yamlnode.Entry       `json:"rollout" items:"string"`
	State    yamlnode.Entry       `json:"state" items:"string"`
	Expect   yamlnode.Entry       `json:"expect" items:"object,string"`
	Assert   yamlnode.Entry       `json:"assert" is:"array" items:"string"`
	Requests yamlnode.Entry       `json:"requests" is:"array" items:"object,string"`
	Events   yamlnode.Entry       `json:"events" is:"array" items:"object,string"`
	Logs     yamlnode.Entry       `json:"logs" is:"array" items:"string"`
	Errors   yamlnode.Entry       `json:"errors" is:"array" items:"string"`
}

// Docs implements yamlnode.Documented.
func (*stepSpec) Docs() map[string]string {
	return map[string]string{
		"name":     "Shown when the step fails.",
		"http":     "Responses to the rules' requests, by METHOD URL. They stay in force for later steps.",
		"give":     "Objects to create or to merge into, by KIND NAMESPACE/NAME.",
		"delete":   "Objects to delete, as KIND NAMESPACE/NAME.",
		"advance":  "Move the clock forward by this duration.",
		"restart":  "Stop the engine here, and start it again after the step's other changes.",
		"rules":    "The files or folders of the rules that run from here on.",
		"edit":     "Merge patches for the rules under test, by Rule NAME or Library NAME.",
		"revert":   "Undo the last change by rules or edit.",
		"rollout":  "Commands for rollouts, by rule: promote, promote --full or abort.",
		"state":    "The states that rules must be in, by rule: Running, RollingOut, Halted, Held, Invalid or Suspended.",
		"expect":   "Patterns that objects must match, by KIND NAMESPACE/NAME.",
		"assert":   "Expressions over objects that must be true.",
		"requests": "The HTTP requests that the rules send in this step, in order.",
		"events":   "The Events that the rules record in this step.",
		"logs":     "The lines that the rules log in this step.",
		"errors":   "Parts of the error messages that are expected in this step.",
	}
}

type stubSpec struct {
	yamlnode.Origin
	Status  yamlnode.Entry `json:"status" is:"integer"`
	Headers yamlnode.Entry `json:"headers"`
	JSON    yamlnode.Entry `json:"json" is:"any"`
	Body    yamlnode.Entry `json:"body" is:"string"`
}

// requestSpec is the map under "METHOD URL" in an item of requests.
type requestSpec struct {
	yamlnode.Origin
	Headers yamlnode.Entry `json:"headers"`
	JSON    yamlnode.Entry `json:"json" is:"any"`
	Body    yamlnode.Entry `json:"body" is:"any"`
}

// eventSpec is an item of events.
type eventSpec struct {
	yamlnode.Origin
	Object  yamlnode.Entry `json:"object" is:"string"`
	Type    yamlnode.Entry `json:"type" is:"string"`
	Reason  yamlnode.Entry `json:"reason" is:"string"`
	Message yamlnode.Entry `json:"message" is:"string"`
}
