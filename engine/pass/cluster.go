package pass

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/template"
)

// cluster renders the name of a remote cluster, and checks that a computed one may serve the object.
func (p *pass) cluster(t *template.Template, e *env) (string, error) {
	if t == nil {
		return "", nil
	}
	name, err := t.RenderText(e)
	if err == nil && name == "" {
		err = errors.New("the name is empty")
	}
	if err != nil {
		// Not wrapped: a nil cluster is an error, not a filter that finds nothing.
		if errors.Is(err, template.ErrNil) {
			err = errors.New(err.Error())
		}
		return "", prefix("cluster", err)
	}
	if slices.Contains(p.remotes, name) {
		return name, nil
	}
	if _, literal := t.Literal(); literal {
		return name, nil
	}
	if p.ref.Namespace != "" {
		allowed, err := p.world.ClusterNamespaces(p.ctx, name)
		if err != nil {
			return "", err
		}
		listed := strings.FieldsFunc(allowed, func(r rune) bool { return r == ',' || r <= ' ' })
		if !slices.Contains(listed, p.ref.Namespace) && !slices.Contains(listed, "*") {
			return "", fmt.Errorf("cluster %q does not serve namespace %s: the annotation %s of its Secret does not list it", name, p.ref.Namespace, marks.Namespaces)
		}
	}
	p.remotes = append(p.remotes, name)
	return name, nil
}

// clustersSeen lists the clusters from which the pass may have read objects, its own first.
func (p *pass) clustersSeen() []string {
	clusters := append([]string{""}, p.remotes...)
	add := func(t *template.Template) {
		if t != nil {
			if name, literal := t.Literal(); literal {
				clusters = append(clusters, fmt.Sprint(name))
			}
		}
	}
	for _, lookup := range p.rule.Related {
		add(lookup.Cluster)
	}
	for _, action := range p.actions {
		add(action.Cluster)
	}
	return clusters
}
