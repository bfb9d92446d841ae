package pass

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules/labelselector"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
)

// lookups answers the entries of a rule's related for one pass.
type lookups struct {
	*passContext
	eval      *evaluator
	explainer *explainer
	// found holds the objects of each look-up that has been made.
	found map[string][]any
	// allowMissing makes a missing object nil, where the pass would otherwise wait for it.
	// Cleaning up and writing the status must not wait for an object that may never come.
	allowMissing bool
}

// errEmptyFilter means that a filter rendered nil or empty. The look-up then finds nothing, rather than everything.
var errEmptyFilter = errors.New("a filter is empty")

// related returns related.NAME.
func (l *lookups) related(lookup *rules.Lookup) (any, error) {
	found, known := l.found[lookup.Name]
	if !known {
		var err error
		if found, err = l.lookUp(lookup); err != nil {
			return nil, prefix("related."+lookup.Name, err)
		}
		lazymap.Put(&l.found, lookup.Name, found)
	}
	switch {
	case !lookup.Single:
		return found, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("related.%s finds %d objects where it names one; use names for a list",
			lookup.Name, len(found))
	case lookup.Optional || l.allowMissing:
		return nil, nil
	}
	query, err := l.query(lookup)
	if err != nil {
		return nil, stopf(Waiting, "related.%s names no %s", lookup.Name, lookup.Kind.Kind)
	}
	return nil, stopf(Waiting, "related.%s finds no %s", lookup.Name, query)
}

func (l *lookups) lookUp(lookup *rules.Lookup) ([]any, error) {
	query, err := l.query(lookup)
	if errors.Is(err, errEmptyFilter) {
		l.explainer.noteLookup(lookup, nil, nil)
		l.eval.noteLookupInput(lookup, nil)
		return []any{}, nil
	} else if err != nil {
		return nil, err
	}
	objects, err := l.World.Find(l.ctx, lookup, query)
	if err != nil {
		return nil, err
	}
	found, kept, err := l.filter(lookup, objects)
	if err != nil {
		return nil, err
	}
	l.explainer.noteLookup(lookup, &query, kept)
	l.eval.noteLookupInput(lookup, kept)
	return found, nil
}

// filter decodes some objects, and returns those for which a look-up's where is true, and their values.
func (l *lookups) filter(lookup *rules.Lookup, objects []*object.Object) (found []any, kept []*object.Object, _ error) {
	found = []any{}
	e := l.eval.env()
	mark := l.memory.Mark()
	for _, o := range objects {
		value, size, err := l.memory.Decode(o)
		if err != nil {
			l.memory.FreeSince(mark)
			return nil, nil, err
		}
		if o.Cluster == "" {
			l.rule.SetDefaultsIn(value, o.Kind, lookup.Reads)
		}
		e.item = value
		passes, err := holds(lookup.Where, e)
		switch {
		case err != nil:
			l.memory.FreeSince(mark)
			return nil, nil, prefix("where, for "+o.String(), err)
		case passes:
			found = append(found, value)
			kept = append(kept, o)
		default:
			l.memory.Free(size)
		}
	}
	for i, o := range kept {
		l.eval.noteExposed(o, found[i].(map[string]any), lookup.Reads)
	}
	l.memory.KeepSince(mark)
	return found, kept, nil
}

// query renders the filters of a look-up.
func (l *lookups) query(lookup *rules.Lookup) (query object.Query, err error) {
	e := l.eval.env()
	query.Kind = lookup.Kind
	if query.Cluster, err = l.eval.cluster(lookup.Cluster, e); err != nil {
		return query, err
	}
	if query.Names, err = renderNames(lookup.Names, e); err != nil {
		return query, prefix("name", err)
	}
	if query.Namespaces, err = renderNames(lookup.Namespaces, e); err != nil {
		return query, prefix("namespace", err)
	}
	if query.Selector, err = renderSelector(lookup.Selector, e); err != nil {
		return query, prefix("selector", err)
	}
	if query.NamespaceSelector, err = renderSelector(lookup.NamespaceSelector, e); err != nil {
		return query, prefix("namespaceSelector", err)
	}
	for _, field := range lookup.Fields {
		text, err := field.Value.RenderText(e)
		if err != nil {
			return query, prefix("fields", emptyFilterIfNil(err))
		}
		term := object.Field{Path: field.Path, Value: text}
		if query.Cluster == "" {
			term.SetDefaults = l.rule.DefaultsAt(lookup.Kind, field.Path)
		}
		query.Fields = append(query.Fields, term)
	}
	if err := ownedBy(lookup, e, &query); err != nil {
		return query, prefix("ownedBy", err)
	}
	owned, err := ownerOf(lookup, e, &query)
	if err != nil {
		return query, prefix("ownerOf", err)
	}
	return query, l.setNamespaces(lookup, &query, cmp.Or(owned, l.homeNamespace()))
}

// setNamespaces limits a query to the home namespace, unless its kind has no namespaces or the rule names others.
func (l *lookups) setNamespaces(lookup *rules.Lookup, query *object.Query, home string) error {
	resource, err := l.World.Resource(l.ctx, query.Cluster, query.Kind)
	switch {
	case err != nil:
		return err
	case !resource.Namespaced || lookup.AllNamespaces:
		query.Namespaces = nil
	case query.Namespaces != nil:
	case home != "":
		query.Namespaces = []string{home}
	case l.parent == nil:
		return errEmptyFilter
	default:
		return fmt.Errorf("%s has no namespace, so the look-up must state one, or \"*\"", l.Ref)
	}
	return nil
}

func emptyFilterIfNil(err error) error {
	if errors.Is(err, template.ErrNil) || errors.Is(err, labelselector.ErrEmpty) {
		return errEmptyFilter
	}
	return err
}

func renderNames(t *template.Template, e *env) ([]string, error) {
	if t == nil {
		return nil, nil
	}
	value, err := t.Render(e)
	if err != nil {
		return nil, emptyFilterIfNil(err)
	}
	var names []string
	for _, item := range merge.AsList(value) {
		name, err := jsonvalue.Text(item)
		if err != nil {
			return nil, err
		}
		if name != "" {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, errEmptyFilter
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func renderSelector(t *template.Template, e *env) (labels.Selector, error) {
	if t == nil {
		return nil, nil
	}
	value, err := t.Render(e)
	if err != nil || value == nil {
		return nil, cmp.Or(emptyFilterIfNil(err), errEmptyFilter)
	}
	selector, err := labelselector.Parse(value)
	return selector, emptyFilterIfNil(err)
}

// ownedBy narrows a query to the objects that have one of some owners.
func ownedBy(lookup *rules.Lookup, e *env, query *object.Query) error {
	if lookup.OwnedBy == nil {
		return nil
	}
	owners, err := lookup.OwnedBy.Eval(e)
	if err != nil {
		return err
	}
	for _, owner := range merge.AsList(owners) {
		uid := uidOf(owner)
		if uid == "" {
			return errors.New("it must give an object, or a list of objects")
		}
		query.OwnedBy = append(query.OwnedBy, uid)
	}
	if query.OwnedBy == nil {
		return errEmptyFilter
	}
	return nil
}

// ownerOf narrows a query to an object's controller, and returns that object's namespace.
func ownerOf(lookup *rules.Lookup, e *env, query *object.Query) (namespace string, err error) {
	if lookup.OwnerOf == nil {
		return "", nil
	}
	owned, err := lookup.OwnerOf.Eval(e)
	if err != nil {
		return "", err
	}
	if _, isObject := owned.(map[string]any); !isObject && owned != nil {
		return "", errors.New("it must give one object")
	}
	for _, owner := range merge.AsList(fields.Path{"metadata", "ownerReferences"}.Get(owned)) {
		kind := merge.KindOf(owner)
		name := object.TextAt(owner, "name")
		nameAllowed := query.Names == nil || slices.Contains(query.Names, name)
		if isController(owner) && kind.GroupKind() == lookup.Kind.GroupKind() && nameAllowed {
			query.Names = []string{name}
			query.UID = types.UID(object.TextAt(owner, "uid"))
			return object.TextAt(owned, "metadata", "namespace"), nil
		}
	}
	return "", errEmptyFilter
}
