package pass

import (
	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// owned is a fieldsV1 tree: the fields that one manager owns. Its keys are
// "f:NAME" for a field, "k:JSON" or "v:JSON" for a list item, and "." for the node itself.
type owned map[string]owned

func parseOwned(fieldsV1 string) (tree owned) {
	if json.Unmarshal([]byte(fieldsV1), &tree) != nil {
		return nil
	}
	return tree
}

func (o owned) absorb(other owned) {
	for key, below := range other {
		if o[key] == nil {
			o[key] = owned{}
		}
		o[key].absorb(below)
	}
}

func (o owned) below(path fields.Path) owned {
	for _, key := range path {
		o = o["f:"+key]
	}
	return o
}

// share is the fields of a child that the engine owns.
type share struct {
	// all holds them all, and posted those that no apply would remove: see isPlain.
	all, posted owned
}

// shareOf picks a manager's fields out of an object's, and gives the other entries too.
func shareOf(kind schema.GroupVersionKind, entries []object.Ownership, manager string) (own share, others []object.Ownership) {
	own = share{all: owned{}, posted: owned{}}
	for _, entry := range entries {
		switch {
		case entry.Manager == manager && entry.Applied:
			own.all.absorb(parseOwned(entry.Fields))
		case entry.Manager == manager && isPlainKind(kind):
			own.posted.absorb(parseOwned(entry.Fields))
		default:
			others = append(others, entry)
		}
	}
	// A map that has lost all its keys would read as one that is owned whole.
	for _, path := range plainMaps() {
		if parent, name := own.posted.below(path[:len(path)-1]), "f:"+path[len(path)-1]; len(parent[name]) == 0 {
			delete(parent, name)
		}
	}
	own.all.absorb(own.posted)
	return own, others
}
