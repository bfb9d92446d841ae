package pass

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/pass/httpcall"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
)

// env implements expression.Env and expression.Meter for a pass, or for one item of a forEach in it.
type env struct {
	eval        *evaluator
	item, index any
	// answer is set while the save of a request is evaluated.
	answer *httpcall.Answer
	// groupItem is set in a group with forEach. Under the forEach of an action there, item is that of the action.
	groupItem *groupItem
}

func (ev *evaluator) env() *env { return &env{eval: ev} }

func (e *env) Variable(name string) any {
	switch name {
	case "object":
		return e.eval.object
	case "old":
		return e.eval.old
	case "item":
		return e.item
	case "index":
		return e.index
	case "result":
		return e.eval.result
	case "response":
		if e.answer != nil {
			return e.answer.Whole()
		}
	case "error":
		if hook := e.eval.hook; hook != nil && hook.Failure != nil {
			return hook.Failure
		}
	}
	return nil
}

func (e *env) Member(root, name string) (any, error) {
	defer e.overdrawForSave()()
	switch root {
	case "related":
		return e.eval.lookups.related(e.eval.rule.Related[name])
	case "vars":
		return e.eval.variable(name, e)
	case "actions":
		return e.actionResult(name)
	case "response":
		if e.answer != nil {
			return e.answer.Field(name)
		}
	}
	return nil, fmt.Errorf("%s.%s does not exist", root, name)
}

func (e *env) actionResult(name string) (any, error) {
	action := e.eval.actions[name].Action
	switch {
	case action == nil:
		return e.eval.entries(e.eval.rule.Groups[name])
	case e.groupItem != nil && e.groupItem.loop == action.Group.Loop():
		return e.eval.itemResult(action, e)
	}
	return e.eval.actionResult(action)
}

// EnvOfVar implements template.VarScoper.
func (e *env) EnvOfVar(name string) expression.Env { return e.eval.envOf(e.itemOfVar(name)) }

// itemOfVar returns the loop's item if a var is an argument that has a value for each, and otherwise nil.
func (e *env) itemOfVar(name string) *groupItem {
	if e.eval.rule.Vars[name].Loop == nil {
		return nil
	}
	return e.groupItem
}

func (e *env) Now() time.Time {
	e.eval.noteInput(input{})
	return e.eval.Now
}

func (e *env) WakeAt(at time.Time) { e.eval.requeueAt(at) }

func (e *env) MarkSecret(text string) {
	e.eval.secrets.Add(text)
	e.eval.memory.KeepAction()
}

func (e *env) MarkSecretPart(text string) {
	e.eval.secrets.AddPart(text)
	e.eval.memory.KeepAction()
}

func (e *env) Allocate(bytes int) error {
	defer e.overdrawForSave()()
	return e.eval.memory.Allocate(bytes)
}

func (e *env) Free(bytes int) { e.eval.memory.Free(bytes) }

func (e *env) WillEncode(bytes int) error { return e.eval.memory.WillEncode(bytes) }

// overdrawForSave lets no allocation fail while the save of a request is evaluated, until restore is called.
// The response cannot be had again, so the pass stops only after it has stored the receipt.
func (e *env) overdrawForSave() (restore func()) {
	if e.answer == nil {
		return func() {}
	}
	e.eval.memory.SetOverdraft(true)
	return func() { e.eval.memory.SetOverdraft(false) }
}

func (e *env) HasStatus(apiVersion, kind string) bool {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	for _, cluster := range e.eval.clustersInUse() {
		if resource, err := e.eval.World.Resource(e.eval.ctx, cluster, gvk); err == nil {
			return resource.HasStatus
		}
	}
	// An object of an unknown kind is assumed to need a status, so that ready() is false until it has one.
	return true
}

func (e *env) Sustained(site string, holds bool) time.Time {
	if !holds {
		return e.Now()
	}
	// Each item of a forEach or a where has a timer of its own.
	site += e.itemID()
	if uid := uidOf(e.item); uid != "" {
		site += "\x00" + string(uid)
	} else if e.item != nil {
		site += "\x00" + jsonvalue.Hash(e.item)
	}
	since, known := e.eval.State.sustained[site]
	if !known {
		since = e.Now()
	}
	if _, counted := e.eval.sustained[site]; !counted {
		e.eval.memory.Keep(bytesPerItem + len(site))
	}
	lazymap.Put(&e.eval.sustained, site, since)
	return since
}
