package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/yamlnode"
)

// IsOrderedList reports whether the order of a list with this field name matters, although its items merge by name.
// A variable of env can refer only to those before it, and init containers run one after the other.
func IsOrderedList(field string) bool { return field == "env" || field == "initContainers" }

// podSpecLists returns the paths at which the workload kinds have ordered lists.
func podSpecLists() (lists []fields.Path) {
	for _, podSpec := range []fields.Path{
		{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"},
	} {
		for _, list := range []fields.Path{{"initContainers"}, {"initContainers", "env"}, {"containers", "env"}} {
			lists = append(lists, slices.Concat(podSpec, list))
		}
	}
	return lists
}

// orderedList is a place where a manifest may have an ordered list of several items.
type orderedList struct {
	path fields.Path
	// guessed is true if an expression yields the whole manifest or its spec, which may be of any shape.
	guessed bool
}

// orderedLists returns the ordered lists in the part of a manifest that is at a path.
func orderedLists(n *yamlnode.Node, path fields.Path) (lists []orderedList) {
	if n == nil {
		return nil
	}
	computed := yamlnode.IsComputed(n.Str())
	if len(path) > 0 && IsOrderedList(path[len(path)-1]) && (computed || len(n.List()) > 1) {
		lists = append(lists, orderedList{path: path})
	}
	for _, list := range podSpecLists() {
		if computed && len(path) < len(list) && isPrefix(path, list) {
			lists = append(lists, orderedList{path: list, guessed: len(path) < 2})
		}
	}
	for _, item := range n.Items {
		lists = append(lists, orderedLists(item, path)...)
	}
	for _, entry := range n.Pairs() {
		lists = append(lists, orderedLists(entry.Value, append(slices.Clip(path), entry.Name()))...)
	}
	return lists
}

// HasOrderedLists reports whether the manifest may have an ordered list of several items.
func (c *Child) HasOrderedLists() bool { return len(c.orderedLists) > 0 }

// Cached returns the fields that a cache must keep of the children of a kind: those that expressions read, and those
// that show the order of ordered lists. managedFields knows no order, so the drift check needs these.
func (c *Child) Cached(kind schema.GroupVersionKind) *fields.Set {
	if !c.HasOrderedLists() {
		return c.Reads
	}
	builtin, _, isBuiltin := openapi.Builtin(kind)
	return fields.Union(c.Reads, c.orderFields(func(list orderedList) bool {
		return isBuiltin && hasField(builtin, list.path) || !isBuiltin && !list.guessed
	}))
}

// OrderedInAnyKind returns the fields that show the order of ordered lists, whatever the kind.
func (c *Child) OrderedInAnyKind() *fields.Set {
	return c.orderFields(func(orderedList) bool { return true })
}

func (c *Child) orderFields(selects func(orderedList) bool) (set *fields.Set) {
	for _, list := range c.orderedLists {
		if !selects(list) {
			continue
		}
		// An env is told from another by the name of its container.
		holder := list.path[:len(list.path)-1]
		if len(holder) > 0 && slices.Contains([]string{"containers", "initContainers"}, holder[len(holder)-1]) {
			set = fields.Union(set, fields.Under(holder, fields.Of(fields.Path{"name"})))
		}
		set = fields.Union(set, fields.Under(list.path, fields.Of(fields.Path{"name"})))
	}
	return set
}

// hasField reports whether a schema allows a path, which passes through lists.
func hasField(s *openapi.Schema, path fields.Path) bool {
	for _, name := range path {
		if s.Type() == openapi.TypeArray {
			s = s.Items()
		}
		var allowed bool
		if s, allowed = s.Field(name); !allowed {
			return false
		}
	}
	return true
}
