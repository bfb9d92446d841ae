package pass

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
)

// errNothing says that a filter rendered nil or empty, so that the look-up finds nothing.
var errNothing = errors.New("a filter is empty")

// related gives related.NAME.
func (p *pass) related(lookup *rules.Lookup) (any, error) {
	found, known := p.lookups[lookup.Name]
	if !known {
		var err error
		if found, err = p.lookUp(lookup); err != nil {
			return nil, prefix("related."+lookup.Name, err)
		}
		put(&p.lookups, lookup.Name, found)
	}
	switch {
	case !lookup.Single:
		return found, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("related.%s finds %d objects where it names one; use names for a list", lookup.Name, len(found))
	case lookup.Optional || p.lenient:
		return nil, nil
	}
	query, err := p.query(lookup)
	if err != nil {
		return nil, stopf(Waiting, "related.%s names no %s", lookup.Name, lookup.Kind.Kind)
	}
	return nil, stopf(Waiting, "related.%s finds no %s", lookup.Name, query)
}

func (p *pass) lookUp(lookup *rules.Lookup) ([]any, error) {
	query, err := p.query(lookup)
	if errors.Is(err, errNothing) {
		p.traceLookup(lookup, nil, nil)
		return []any{}, nil
	} else if err != nil {
		return nil, err
	}
	objects, err := p.world.Find(p.ctx, lookup, query)
	if err != nil {
		return nil, err
	}
	found, kept := make([]any, 0, len(objects)), objects[:0:0]
	e := p.env()
	for _, o := range objects {
		e.item = p.expose(o)
		admitted, err := p.holds(lookup.Where, e)
		if err != nil {
			return nil, prefix("where, for "+o.String(), err)
		}
		if admitted {
			found, kept = append(found, e.item), append(kept, o)
		}
	}
	p.traceLookup(lookup, &query, kept)
	return found, nil
}

// query renders the filters of a look-up.
func (p *pass) query(lookup *rules.Lookup) (query object.Query, err error) {
	e := p.env()
	query.Kind = lookup.Kind
	if query.Cluster, err = p.cluster(lookup.Cluster, e); err != nil {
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
			return query, prefix("fields", nothingIfNil(err))
		}
		query.Fields = append(query.Fields, object.Field{Path: field.Path, Value: text})
	}
	if err := ownedBy(lookup, e, &query); err != nil {
		return query, prefix("ownedBy", err)
	}
	owned, err := ownerOf(lookup, e, &query)
	if err != nil {
		return query, prefix("ownerOf", err)
	}
	return query, p.locate(lookup, &query, cmp.Or(owned, p.homeNamespace()))
}

// locate settles the namespaces of a query.
func (p *pass) locate(lookup *rules.Lookup, query *object.Query, home string) error {
	resource, err := p.world.Resource(p.ctx, query.Cluster, query.Kind)
	switch {
	case err != nil:
		return err
	case !resource.Namespaced || lookup.AllNamespaces:
		query.Namespaces = nil
	case query.Namespaces != nil:
	case home != "":
		query.Namespaces = []string{home}
	case p.object == nil:
		return errNothing
	default:
		return fmt.Errorf("%s has no namespace, so the look-up must state one, or \"*\"", p.ref)
	}
	return nil
}

// homeNamespace is where look-ups and children go unless the rule says otherwise.
func (p *pass) homeNamespace() string {
	if p.ref.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		return p.ref.Name
	}
	return p.ref.Namespace
}

func nothingIfNil(err error) error {
	if errors.Is(err, template.ErrNil) || errors.Is(err, expression.ErrEmptySelector) {
		return errNothing
	}
	return err
}

func renderNames(t *template.Template, e *env) ([]string, error) {
	if t == nil {
		return nil, nil
	}
	value, err := t.Render(e)
	if err != nil {
		return nil, nothingIfNil(err)
	}
	var names []string
	for _, item := range asList(value) {
		name, err := jsonvalue.Text(item)
		if err != nil {
			return nil, err
		}
		if name != "" {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, errNothing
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
		return nil, cmp.Or(nothingIfNil(err), errNothing)
	}
	selector, err := expression.ParseSelector(value)
	return selector, nothingIfNil(err)
}

func ownedBy(lookup *rules.Lookup, e *env, query *object.Query) error {
	if lookup.OwnedBy == nil {
		return nil
	}
	owners, err := lookup.OwnedBy.Eval(e)
	if err != nil {
		return err
	}
	for _, owner := range asList(owners) {
		uid, _ := uidPath.Get(owner).(string)
		if uid == "" {
			return errors.New("it must give an object, or a list of objects")
		}
		query.OwnedBy = append(query.OwnedBy, types.UID(uid))
	}
	if query.OwnedBy == nil {
		return errNothing
	}
	return nil
}

// ownerOf narrows a query to an object's controller, and gives that object's namespace.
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
	for _, owner := range asList(fields.Path{"metadata", "ownerReferences"}.Get(owned)) {
		kind := kindOf(owner)
		name := object.TextAt(owner, "name")
		controls := fields.Path{"controller"}.Get(owner) == true
		if controls && kind.GroupKind() == lookup.Kind.GroupKind() && (query.Names == nil || slices.Contains(query.Names, name)) {
			query.Names, query.UID = []string{name}, types.UID(object.TextAt(owner, "uid"))
			return object.TextAt(owned, "metadata", "namespace"), nil
		}
	}
	return "", errNothing
}
