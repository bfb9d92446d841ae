package pass

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// values is what the expressions of a pass see.
type values struct {
	value, old, outcome any
	vars                map[string]any
	lookups             map[string][]any
	// fresh holds the vars that read actions, while one action runs and no output changes. At other times it is nil.
	fresh map[string]any
	// outputs holds what the actions that have run give, and read the names of those that expressions have asked for.
	outputs map[string]output
	read    map[string]bool
	// views holds the objects that expressions have seen, if an action may ask to change one.
	views map[types.UID][]view
	// remotes holds the computed clusters that may serve the object.
	remotes   []string
	sustained map[string]time.Time
}

type output struct {
	value any
	err   error
}

type view struct {
	object *object.Object
	value  map[string]any
}

// expose decodes an object for expressions.
func (p *pass) expose(o *object.Object) any {
	value := o.Value()
	if value == nil {
		return nil
	}
	if o.Kind.GroupKind() == secretKind {
		p.secrets.addData(value)
	}
	if p.targets {
		put(&p.views, o.UID, append(p.views[o.UID], view{o, value}))
	}
	return value
}

// env is the expression.Env of a pass, or of one item in it.
type env struct {
	p                     *pass
	item, index, response any
}

func (p *pass) env() *env { return &env{p: p} }

func (e *env) Variable(name string) any {
	switch name {
	case "object":
		return e.p.value
	case "old":
		return e.p.old
	case "item":
		return e.item
	case "index":
		return e.index
	case "result":
		return e.p.outcome
	case "response":
		return e.response
	case "error":
		if e.p.hook != nil && e.p.hook.failure != nil {
			return e.p.hook.failure
		}
	}
	return nil
}

func (e *env) Member(root, name string) (any, error) {
	switch root {
	case "related":
		return e.p.related(e.p.rule.Related[name])
	case "vars":
		return e.p.variable(name)
	case "actions":
		return e.p.output(e.p.actions[name].Action)
	}
	return nil, fmt.Errorf("%s.%s does not exist", root, name)
}

func (e *env) Now() time.Time { return e.p.now }

func (e *env) WakeAt(at time.Time) { e.p.wake(at) }

func (e *env) MarkSecret(text string) { e.p.secrets.add(text) }

func (e *env) HasStatus(apiVersion, kind string) bool {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	for _, cluster := range e.p.clustersSeen() {
		if resource, err := e.p.world.Resource(e.p.ctx, cluster, gvk); err == nil {
			return resource.HasStatus
		}
	}
	// What is not known is not ready.
	return true
}

func (e *env) Sustained(site string, holds bool) time.Time {
	if !holds {
		return e.p.now
	}
	if uid, ok := uidPath.Get(e.item).(string); ok {
		site += "\x00" + uid
	} else if e.item != nil {
		site += "\x00" + jsonvalue.Hash(e.item)
	}
	since, known := e.p.memory.recall().sustained[site]
	if !known {
		since = e.p.now
	}
	put(&e.p.sustained, site, since)
	return since
}

var uidPath = fields.Path{"metadata", "uid"}

// keepSustained forgets every condition that did not hold in this pass.
func (p *pass) keepSustained() {
	if p.sustained != nil || p.memory.recall().sustained != nil {
		p.memory.rare().sustained = p.sustained
	}
}

func (p *pass) variable(name string) (any, error) {
	v, cache := p.rule.Vars[name], &p.vars
	if v.Fresh {
		cache = &p.fresh
	}
	if value, known := (*cache)[name]; known {
		return value, nil
	}
	value, err := v.Template.Render(p.env())
	if err != nil {
		return nil, prefix("vars."+name, err)
	}
	if !v.Fresh || p.fresh != nil {
		put(cache, name, value)
	}
	return value, nil
}

// holds evaluates a predicate. One that is not stated holds.
func (p *pass) holds(predicate *expression.Expression, e *env) (bool, error) {
	if predicate == nil {
		return true, nil
	}
	return predicate.Bool(e)
}

// asList gives a list, a single value or nil as a list without nils.
func asList(value any) []any {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	kept := make([]any, 0, len(items))
	for _, item := range items {
		if item != nil {
			kept = append(kept, item)
		}
	}
	return kept
}
